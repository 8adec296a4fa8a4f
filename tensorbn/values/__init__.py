"""What a design is worth: exactly, between bounds, or by estimate."""
