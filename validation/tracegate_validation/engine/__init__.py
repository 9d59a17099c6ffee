"""The gate's side of running the project's tests. `probe` is the other side."""
