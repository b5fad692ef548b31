"""Emoji into nine categories from a tenth of the labels, by their pictures, their names, or both.

    python benchmarks/emoji.py gemoji/db/emoji.json noto-emoji/png/128

The names and categories are from github/gemoji (commit 5476a66), and the drawings from
googlefonts/noto-emoji (commit b3e3051). The two encoders are downloaded on the first run.
"""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import normalize

import hyperloom as hl
from hyperloom.pretrained.vectors import encode

KINDS = {"picture": "image", "name": "text"}
ENCODERS = {"picture": "facebook/dinov2-small", "name": "sentence-transformers/all-MiniLM-L6-v2"}
INPUTS = {"picture": ["picture"], "name": ["name"], "both": ["picture", "name"]}


def read_emoji(names: Path, pictures: Path) -> pd.DataFrame:
    """Return the emoji that have a drawing."""
    rows = []
    for emoji in json.loads(names.read_text("utf-8")):
        points = "_".join(f"{ord(point):04x}" for point in emoji["emoji"] if point != "\ufe0f")
        if (path := pictures / f"emoji_u{points}.png").exists():
            rows.append((str(path), emoji["description"], emoji["category"]))
    return pd.DataFrame(rows, columns=["picture", "name", "category"])


def answers(table: pd.DataFrame, columns: list[str], train: np.ndarray, seed: int):
    """Yield each contender's name and its answers for all rows."""
    labels = table["category"]
    parts = [normalize(encode(KINDS[c], table[c].tolist(), ENCODERS[c])[0]) for c in columns]
    x = np.hstack(parts)
    linear = LogisticRegressionCV(Cs=[1, 10, 100, 1000], cv=3, max_iter=500)
    yield "logistic regression", linear.fit(x[train], labels[train]).predict(x)

    known = labels.where(table.index.isin(train))
    kinds, encoders = ({c: setting[c] for c in columns} for setting in (KINDS, ENCODERS))
    for model in (hl.HGNNClassifier, hl.AutoClassifier):
        estimator = model(columns=kinds, encoders=encoders, random_state=seed)
        yield estimator.model_name, estimator.fit_predict(table[columns], known)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", type=Path, help="gemoji's emoji.json")
    parser.add_argument("pictures", type=Path, help="the folder of Noto's PNG files")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    table, scores = read_emoji(options.names, options.pictures), []
    labels = table["category"].to_numpy()
    for seed in options.seeds:
        rows = np.arange(len(table))
        train, test = train_test_split(rows, train_size=0.1, stratify=labels, random_state=seed)
        for title, columns in INPUTS.items():
            for name, found in answers(table, columns, train, seed):
                scores.append((name, title, 100 * np.mean(found[test] == labels[test])))
    scores = pd.DataFrame(scores, columns=["model", "inputs", "accuracy"])
    print(f"{len(table):,} emoji, {len(train)} labelled")
    print(scores.groupby(["model", "inputs"], sort=False).accuracy.agg(["mean", "std"]).round(1))


if __name__ == "__main__":
    main()
