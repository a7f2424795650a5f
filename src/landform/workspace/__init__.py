"""The public facade: `Workspace`, `AsyncWorkspace`, and what they return."""
