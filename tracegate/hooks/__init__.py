"""`tracegate check --hook AGENT`: an agent's event in, and an answer in its own JSON out."""
