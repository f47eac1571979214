"""Turns the analysis into text, Markdown, LaTeX, HTML and figures."""
