"""Tables of pairs, such as memberships and edges, read into plain matrices."""
