"""From outcomes to measures, paired differences and verdicts, as plain data."""
