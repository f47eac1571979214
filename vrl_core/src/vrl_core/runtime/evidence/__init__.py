"""What a run's outcomes may be used to claim. The run, the report and the plan all ask here."""
