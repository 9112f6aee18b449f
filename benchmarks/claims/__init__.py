"""The claims of the papers: for each, its runs, and the table and picture that settle it."""
