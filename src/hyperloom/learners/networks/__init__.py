"""The learner of networks over nodes, and the parts in which the networks differ."""
