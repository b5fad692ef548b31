"""Vectors of texts and pictures from pretrained models. Nothing here runs unless one is named."""
