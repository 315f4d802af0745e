"""The two papers' experiments, from training to a page of results: `python -m experiments --help`."""
