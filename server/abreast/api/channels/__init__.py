"""The routes for those who follow or list channels."""
