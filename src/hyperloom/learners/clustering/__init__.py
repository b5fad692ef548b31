"""Communities of nodes, without labels."""
