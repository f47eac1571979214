"""What a report is made from: a run, a table of outcomes, or several of them joined into one."""
