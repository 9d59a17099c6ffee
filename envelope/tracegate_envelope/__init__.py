"""What is enforced. Internal: see `tracegate` for the public API."""
