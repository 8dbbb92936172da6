"""Drives the HTML page in a browser."""
