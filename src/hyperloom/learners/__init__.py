"""How each model learns. A `Learner` holds settings, and returns an immutable `Fitted`."""
