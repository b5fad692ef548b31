"""From raw texts to one small hypergraph each. Nothing here needs torch or a download."""
