"""The report as a web page: its template, its styles and its script."""
