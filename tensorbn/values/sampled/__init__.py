"""What drawn cases say about the values of designs on discrete models."""
