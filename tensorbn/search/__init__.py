"""The search for the best design. It sees an objective, and never a table."""
