"""What is measured. Nothing here judges. Internal: see `tracegate` for the public API."""
