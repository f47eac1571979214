"""The VRL-Bench protocol. It knows nothing of the store, the analysis or the command line."""
