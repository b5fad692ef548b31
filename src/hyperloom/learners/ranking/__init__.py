"""How likely a set of nodes is to be a hyperedge."""
