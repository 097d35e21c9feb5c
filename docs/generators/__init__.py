"""The pages of the reference, as Markdown, from what the code declares."""
