"""Queries on a model: evidence goes in, a program runs, and posteriors come out."""
