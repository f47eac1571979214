"""What plugins are written against: specs, records, errors and hooks. It imports no other layer."""
