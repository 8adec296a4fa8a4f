"""Message passing as a list of two-operand steps, planned from shapes alone."""
