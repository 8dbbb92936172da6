"""Runs the agent for a long time on a workload that never repeats itself."""
