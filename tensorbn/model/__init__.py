"""The kinds of model: immutable, picklable and checked when built."""
