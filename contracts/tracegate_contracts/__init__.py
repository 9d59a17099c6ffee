"""What is promised: pure models and rules. Internal: see `tracegate` for the public API."""
