"""Where the time of a run goes, for `Workspace.profile`. Nothing here is imported without it."""
