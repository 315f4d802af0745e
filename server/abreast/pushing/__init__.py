"""Sends live captions to the URLs that Zoom, Teams and YouTube hand out. Only the command line uses it."""
