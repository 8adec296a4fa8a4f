"""Approximate inference, for networks too wide to compile. It runs only when asked for."""
