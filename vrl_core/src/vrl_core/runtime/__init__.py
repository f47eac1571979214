"""What it takes to play a study: plugins, the config, the store, model calls and resuming."""
