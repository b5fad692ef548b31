"""Recommending groups to nodes."""
