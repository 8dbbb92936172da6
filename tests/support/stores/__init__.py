"""The agent, and the stores that it sends to."""
