"""The nearest-neighbour search: exact, or approximate at a measured recall."""
