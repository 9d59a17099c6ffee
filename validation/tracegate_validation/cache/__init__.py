"""What one check keeps for the next. All of it may be deleted at any time."""
