"""The back end that runs a bundle on this machine: cached encoding, fusion, and greedy and beam search."""
