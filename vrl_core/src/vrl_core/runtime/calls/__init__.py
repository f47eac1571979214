"""Model calls: journalled, paced, retried, priced and capped, in one way for every backend."""
