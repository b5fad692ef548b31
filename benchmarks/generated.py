"""Generated inputs for `commands.py`. No default was tuned on them."""

import numpy as np
import pandas as pd

CLASSES = np.array(["basic", "plus", "family", "student", "business", "trial", "senior", "staff"])
LABELLED = 0.15


def zipf(rng, count, size, power):
    weights = np.arange(1, count + 1) ** -power
    return rng.choice(count, size, p=weights / weights.sum())


def identified(rng, y, prefix):
    labels = np.where(rng.random(len(y)) < LABELLED, CLASSES[y], None)
    return pd.DataFrame({"id": [f"{prefix}-{row:07}" for row in range(len(y))], "plan": labels})


def accounts(n_rows, seed):
    """Return a mixed table with gaps, and about five memberships a row in groups of skewed size."""
    rng = np.random.default_rng(seed)
    y = zipf(rng, len(CLASSES), n_rows, 0.7)
    table = identified(rng, y, f"account{seed}")
    centres = np.random.default_rng(0).normal(size=(len(CLASSES), 16))
    numbers = rng.normal(size=(n_rows, 16)) + 0.35 * centres[y]
    numbers[:, :5] = np.exp(numbers[:, :5])
    numbers[rng.random(numbers.shape) < 0.02] = np.nan
    table[[f"use_{column}" for column in range(16)]] = numbers.round(3)
    table["region"] = np.char.add("region ", zipf(rng, 20, n_rows, 1.0).astype(str))
    table["channel"] = np.array(["web", "shop", "phone"])[(y + zipf(rng, 3, n_rows, 1.0)) % 3]
    table["paperless"] = rng.random(n_rows) < 0.3 + 0.05 * y
    table["joined"] = np.datetime64("2015-01-01") + rng.integers(3_000, size=n_rows)

    rows = np.arange(n_rows).repeat(1 + rng.poisson(4, n_rows))
    kinds = np.where(rng.random(len(rows)) < 0.5, y[rows], rng.permutation(y[rows]))
    groups = kinds + len(CLASSES) * zipf(rng, n_rows // 40, len(rows), 0.8)
    names = np.char.add("service ", groups.astype(str))
    return table, pd.DataFrame({"id": table["id"].array[rows], "service": names}).drop_duplicates()


def messages(n_rows, seed):
    """Return texts of about 60 words, some of which lean towards the class."""
    letters = np.random.default_rng(0).choice(list("aeioubdfgklmnprstv"), (40_000, 9))
    words = np.array(["".join(word[: 4 + place % 6]) for place, word in enumerate(letters)], object)
    rng = np.random.default_rng(seed)
    y = zipf(rng, len(CLASSES), n_rows, 0.7)
    lengths = 5 + rng.lognormal(3.8, 0.6, n_rows).astype(int)
    drawn = zipf(rng, len(words) - 4_000, lengths.sum(), 1.05)
    drawn += (rng.random(len(drawn)) < 0.08) * 500 * (1 + y.repeat(lengths))
    written = words[drawn] + np.where(rng.random(len(drawn)) < 0.08, ".", "")
    texts = [" ".join(text) for text in np.split(written, lengths.cumsum()[:-1])]
    return identified(rng, y, f"message{seed}").assign(body=texts)
