"""The interpreters that are tested, and what their stacks should be."""
