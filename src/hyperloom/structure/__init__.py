"""A fitted model's structure: its hyperedges, what they weigh, and how new rows join them."""
