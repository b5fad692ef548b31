"""Why a fitted node got its answer: its surroundings, the weights of their parts, and names."""
