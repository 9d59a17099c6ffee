"""What the ledger says of the gate itself: what it costs, how often it is wrong, and what would do better."""
