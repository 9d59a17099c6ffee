"""The review pages, and the view of one check that `--format html` shares with them."""
