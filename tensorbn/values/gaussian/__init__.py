"""Values of designs on Gaussian networks and fields."""
