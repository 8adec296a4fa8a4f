"""Which nodes to observe: values of designs, bounds on them, and the search for the best."""
