"""Works out measures, paired differences and verdicts, and returns the records of `results`."""
