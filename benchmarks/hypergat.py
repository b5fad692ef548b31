"""Time HyperGAT on R8, and test its explanations: python benchmarks/hypergat.py [PART ...]

Each part runs in a process of its own, so that its peak memory is its own.
"""

import argparse
import resource
import subprocess
import sys
import time
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np

from hyperloom.datasets.corpora import load_corpus
from hyperloom.estimators import HyperGATClassifier
from hyperloom.text.tokens import sentences, words

# The authors' program trained this fast on a machine where PyG took 13.1 ms for an epoch on Cora.
AUTHORS_TEXTS_PER_SECOND, PYG_EPOCH_THERE = 210, 0.0131


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def peak():
    size = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return size / (2**20 if sys.platform == "darwin" else 2**10)


def scale():
    """Estimate what the authors' ten epochs on nine tenths of R8's training texts take here."""
    from contenders import pyg
    from workloads import WORKLOADS

    work = WORKLOADS["cora"]()
    work.epochs = 50
    epoch = min(timed(lambda: pyg(work, "cpu"))[1] for _ in range(3)) / work.epochs
    factor = epoch / PYG_EPOCH_THERE
    seconds = factor * 10 * 0.9 * len(load_corpus("r8").train) / AUTHORS_TEXTS_PER_SECOND
    print(f"PyG's epoch {1000 * epoch:.1f} ms, factor {factor:.2f}, authors {seconds:.0f} s")


def fit():
    """Time the default fit and predictions, and delete the words that explanations rank first."""
    texts, labels, train, test = load_corpus("r8")
    model, seconds = timed(lambda: HyperGATClassifier().fit(texts[train], labels[train]))
    print(f"Whole fit {seconds:.1f} s, peak {peak():.0f} MB")
    seconds = min(timed(lambda: model.predict(texts[test]))[1] for _ in range(3))
    print(f"Prediction {len(test) / seconds:,.0f} texts a second")
    faithfulness(model, np.random.default_rng(0).choice(texts[test], 300, replace=False))
    stream = " ".join(texts).split() * 2
    for length in (100_000, 1_000_000):
        text = " ".join(stream[:length])
        seconds = timed(lambda text=text: model.predict([text]))[1]
        print(f"One text of {length:,} words {seconds:.2f} s, peak {peak():.0f} MB")


def faithfulness(model, texts):
    rng, reasons = np.random.default_rng(0), [model.explain(text) for text in texts]
    before = model.predict_proba(texts)
    answered = (np.arange(len(texts)), before.argmax(axis=1))
    for percent in (10, 20):
        for order, rank in (("top", np.arange), ("random", rng.permutation)):
            shortened = []
            for text, why in zip(texts, reasons, strict=True):
                chosen = rank(len(why.words))[: -(-len(why.words) * percent // 100)]
                shortened.append(without(text, {f for i in chosen for f in why.words[i].forms}))
            drop = np.mean((before - model.predict_proba(shortened))[answered])
            print(f"Deleting the {order} {percent}% of words lowers the confidence by {drop:.3f}")


def without(text, forms):
    kept = ([word for word in words(part) if word not in forms] for part in sentences(text))
    return "\n\n".join(map(" ".join, kept))


def packed(model=HyperGATClassifier):
    """Time one run with no held-out texts."""
    texts, labels, train, _ = load_corpus("r8")
    start = peak()
    seconds = timed(lambda: model().fit(texts[train], labels[train], validation=[]))[1]
    print(f"One run {seconds:.1f} s, peak {peak():.0f} MB, of which the fit {peak() - start:.0f}")


def padded():
    """Time the same run with the padded dense reference of the tests."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from text.dense_hypergat import PaddedHyperGAT

    with patch("hyperloom.learners.texts.hypergat.HyperGAT", PaddedHyperGAT):
        packed()


PARTS = {part.__name__: part for part in (scale, fit, packed, padded)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parts = parser.parse_args().parts
    if len(parts) == 1:
        warnings.simplefilter("ignore")
        print(f"{parts[0]}:", flush=True)
        return PARTS[parts[0]]()
    for part in parts:
        subprocess.run([sys.executable, __file__, part], check=True)


if __name__ == "__main__":
    main()
