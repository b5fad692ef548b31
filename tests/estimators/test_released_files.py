"""Model files written by a release must open, and answer the same, in every later one.

Running this file adds a fixture for each model that has none. It never replaces one.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hyperloom as hl
from hyperloom.estimators import MODELS
from hyperloom.estimators.predictors import TextClassifier

FIXTURES = Path(__file__).parents[1] / "fixtures"
ANSWERS = FIXTURES / "answers.json"
ROWS = np.arange(24)
TABLE = pd.DataFrame({"size": ROWS % 2 + np.sin(ROWS), "town": ["Oslo", "Rome", "Lima"] * 8})
TEXTS = ["The invoice is wrong. Refund it.", "The app crashes. It froze twice."] * 12
LABELS = ["even", "odd"] * 10
FILES = {name: {} for name, model in MODELS.items() if "hyperloom." in model.__module__}
"""Each fixture's keywords. One that is named ``MODEL_RELEASE`` has what that release added."""
FILES |= {"hgnn_0.2": {"batch_size": 4}, "auto_0.2": {"search": "exact"}}
FILES |= {f"{name}_0.3": {} for name in MODELS if (FIXTURES / f"{name}.v1.safetensors").exists()}


def model_of(name):
    return MODELS[name.partition("_")[0]]


def inputs(name, rows):
    """Return the first 20 rows as `fit` takes them, or the last 4 as `predict` does."""
    if issubclass(model_of(name), TextClassifier):
        return {"X": TEXTS[rows]}
    if name == "recommender":
        weights = np.sin(np.outer(ROWS + 1, np.arange(1, 11))).clip(0.5) - 0.5
        return {"X": TABLE[rows], "hypergraph": hl.Hypergraph(weights[rows])}
    links = (ROWS[:, None] - ROWS[:20]) % 4 == 0
    fitted = rows.start is None
    hypergraph = hl.build.neighborhoods(links[rows]) if fitted else hl.Hypergraph(links[rows])
    return {"X": TABLE[rows], "hypergraph": hypergraph}


def answers(name):
    (path,) = FIXTURES.glob(f"{name}.v?.safetensors")
    model = hl.load(path)
    if hasattr(model, "recommend"):
        found = model.recommend(k=2), model.recommend(**inputs(name, slice(20, None)), k=2)
        return [lists["score"].tolist() for lists in found]
    if isinstance(model, hl.HyperedgePredictor):
        return [model.embedding_[0].tolist(), model.predict_proba([[0, 4], [0, 1, 6]]).tolist()]
    answer = getattr(model, "predict_proba", model.transform)
    return [model.embedding_[0].tolist(), answer(**inputs(name, slice(20, None))).tolist()]


@pytest.mark.filterwarnings("ignore::hyperloom.Notice")
@pytest.mark.parametrize("name", FILES)
def test_a_released_file_gives_its_recorded_answers(name):
    for found, recorded in zip(answers(name), json.loads(ANSWERS.read_text())[name], strict=True):
        assert_allclose(found, recorded, atol=1e-4)


if __name__ == "__main__":
    recorded = json.loads(ANSWERS.read_text()) if ANSWERS.exists() else {}
    for name in FILES.keys() - recorded.keys():
        model, small = (
            model_of(name)(**FILES[name]),
            {"hidden": 8, "width": 8, "dim": 8, "epochs": 10},
        )
        model.set_params(**{key: small[key] for key in small.keys() & model.get_params().keys()})
        model.fit(y=LABELS, **inputs(name, slice(20))).save(FIXTURES / f"{name}.v2.safetensors")
        recorded[name] = answers(name)
        print(f"Added {name}", file=sys.stderr)
    ANSWERS.write_text(json.dumps(recorded, sort_keys=True) + "\n")
