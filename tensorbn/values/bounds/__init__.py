"""Sub-tree bounds on the values of designs."""
