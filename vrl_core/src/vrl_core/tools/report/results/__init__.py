"""The records that the analysis returns and the renderers read. `study.Results` holds them all.

Rates are fractions, and None stands for a value that is undefined or unknown. A new field appears
in the JSON report under its own name, unless it has one of the marks in `json_form.py`.
"""
