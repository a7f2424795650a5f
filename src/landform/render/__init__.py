"""Plans, states, values and diagnostics as text, Markdown, HTML and JSON. Nothing here prints."""
