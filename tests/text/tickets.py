"""Small generated corpora."""

import numpy as np

_FILLER = """morning customer office window paper garden river table monday coffee letter street
meeting yellow summer bridge pencil market forest dinner"""
FILLER = _FILLER.split()
MARKERS = {"billing": "invoice", "tech": "crash"}


def tickets(n=40, seed=0):
    """Return texts of three sentences, whose class one marker word decides, and their classes."""
    rng = np.random.default_rng(seed)
    labels = [list(MARKERS)[row % 2] for row in range(n)]
    texts = []
    for label in labels:
        words = rng.choice(FILLER, 12).astype(object)
        words[rng.integers(12)] = MARKERS[label]
        texts.append(" ".join(" ".join(part).capitalize() + "." for part in words.reshape(3, 4)))
    return texts, labels
