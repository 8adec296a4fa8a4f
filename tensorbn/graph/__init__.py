"""Graph algorithms on node positions: nothing here looks at a table."""
