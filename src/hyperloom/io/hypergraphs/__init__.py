"""Structure in files: the hypergraph formats, and lists of memberships or edges."""
