"""Exact values of designs on discrete models."""
