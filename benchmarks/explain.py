"""How faithful and how fast explanations are.

python benchmarks/explain.py [MODEL:DATA ...]
    For unlabelled rows, the strongest hyperedges, members or features are really taken out, and
    the whole fitted model runs again. Each cell is the mean fall in the log-odds of the row's
    answer, and then the fall from taking out as many of the same kind at random.

python benchmarks/explain.py --speed NODES [MODEL ...]
    Seconds for an ordinary row and for three extreme ones, after a very short fit.
"""

import sys
import time
import warnings
from dataclasses import replace

import numpy as np
import scipy.sparse as sp
import torch

import hyperloom as hl
from hyperloom.estimators import MODELS
from hyperloom.learners.blend import FittedBlend
from hyperloom.learners.interface import Run
from hyperloom.learners.spreading import FittedSpreading, SpreadingLearner
from hyperloom.settings.nodes import SpreadingSettings
from hyperloom.structure.context import NodeContext

CPU = torch.device("cpu")
ROWS, REMOVED, RANDOM_DRAWS, LABELLED = 40, 3, 2, 0.2
KINDS = ("hyperedges", "members", "features")
CASES = [
    *(f"{model}:cora" for model in ("auto", "hgnn", "gcn", "dhgnn", "dual-view", "spreading")),
    *(
        f"{model}:coauthorship-cora"
        for model in ("chebyshev", "hgnn+", "hnhn", "hypergcn", "unigcnii", "allset", "ed-hnn")
    ),
    "auto:house",
    "hgnn:high-school",
    "hgnn:ntu2012",
]


def memberships(model):
    """Return each node's hyperedges, and each hyperedge's nodes. For gcn these are links."""
    if model.model_name != "gcn":
        return model.hypergraph_.incidence(), model.hypergraph_.transposed()
    links = sp.csr_array(model.model_.context.structure.adjacency)
    return links - sp.diags_array(links.diagonal()), sp.eye_array(links.shape[0], format="csr")


def candidates(model, row):
    """Return the row's hyperedges, their labelled members and its features, as positions."""
    by_node, by_edge = memberships(model)
    edges = by_node[[row]].indices
    members = np.setdiff1d(by_edge[edges].indices, row)
    features = [
        sp.csr_array(x[[row]]).indices for x in model.model_.context.views.matrices.values()
    ]
    used = features[0] if features and model.model_name != "spreading" else edges[:0]
    return dict(zip(KINDS, (edges, members[model.labels_[members] >= 0], used), strict=True))


def named(model, why):
    """Return the positions of what an explanation lists, for a model whose ids are positions."""
    links = model.model_name == "gcn"
    starts = {group.name: group.start for group in model.hypergraph_.groups}
    return {
        "hyperedges": [edge.id + (0 if links else starts[edge.group]) for edge in why.hyperedges],
        "members": [member.id for member in why.members],
        "features": [feature.column for feature in why.features],
    }


def without(estimator, row, kind, places):
    """Return the fitted model with the same weights, on data without these `places`."""
    model = estimator.model_
    state = model.context.state()
    _, structure = state["structure"]
    nodes, edges = [row], places
    if kind == "members":
        nodes, edges = places, memberships(estimator)[0][[row]].indices
    if kind == "features":
        ((name, x),) = model.context.views.matrices.items()
        state["views"]["matrices"] = {name: cleared(x, [row], places)}
    elif "adjacency" in structure:
        structure["adjacency"] = cleared(structure["adjacency"], [row], places)
        structure["adjacency"] = cleared(structure["adjacency"], places, [row])
    else:
        left, start = cleared(estimator.hypergraph_.incidence(), nodes, edges), 0
        for view in [structure] if "hypergraph" in structure else structure.values():
            span = slice(start, start := start + view["hypergraph"].n_edges)
            view["hypergraph"] = view["hypergraph"].replace(incidence=left[:, span])
    trainer = estimator.recipe.trainer(model.settings)
    return trainer.restore(model.fitted.state(), NodeContext.from_state(state), model.task)


def cleared(matrix, rows, columns):
    if not sp.issparse(matrix):
        matrix = matrix.copy()
        matrix[np.ix_(rows, columns)] = 0
        return matrix
    entries = matrix.tocoo()
    kept = ~(np.isin(entries.row, rows) & np.isin(entries.col, columns))
    return sp.csr_array((entries.data[kept], (entries.row[kept], entries.col[kept])), matrix.shape)


def rerun(fitted, split):
    """Return the probabilities of all fitted rows, computed afresh but without training."""
    if isinstance(fitted, FittedBlend):
        return fitted.combine({name: rerun(fitted.members[name], split) for name in fitted.weights})
    if isinstance(fitted, FittedSpreading):
        learner = SpreadingLearner(SpreadingSettings(alpha=fitted.alpha))
        fitted = replace(fitted, scores=learner.fit(fitted.context, split, Run(0, CPU)).scores)
    return fitted.outputs(CPU).prediction


def log_odds(probabilities, answer):
    others = np.delete(probabilities, answer).sum()
    return np.log((probabilities[answer] + 1e-12) / (others + 1e-12))


def falls(model, rows, rng):
    """Return, for each kind, pairs of falls: without what was named, and without a random draw."""
    found = {kind: [] for kind in KINDS}
    for row in rows:
        strongest, stored = named(model, model.explain(row)), model.label_distributions_[row]
        for kind, choices in candidates(model, row).items():
            # Half at most, so that a random draw can differ.
            if count := min(REMOVED, len(choices) // 2, len(strongest[kind])):
                draws = [rng.choice(choices, count, replace=False) for _ in range(RANDOM_DRAWS)]
                after = [
                    rerun(without(model, row, kind, places), model.model_.trained_on)[row]
                    for places in (strongest[kind][:count], *draws)
                ]
                before, chosen, *others = (log_odds(p, stored.argmax()) for p in (stored, *after))
                found[kind].append((before - chosen, before - np.mean(others)))
    return {kind: np.array(pairs) for kind, pairs in found.items()}


def print_speed(n, names):
    rng = np.random.default_rng(0)
    y, n_edges, width = rng.integers(5, size=n), n // 10, 50_000
    nodes = np.arange(n).repeat(4)
    liked = np.where(rng.random(4 * n) < 0.6, y[nodes], rng.integers(5, size=4 * n))
    H = sp.coo_array((np.ones(4 * n), (nodes, liked + 5 * rng.integers(n_edges // 5, size=4 * n))))
    H += sp.coo_array((np.ones(10_000), ([1] * 10_000, np.arange(10_000))), H.shape)
    crowd = np.isin(np.arange(n), [2, *rng.choice(np.arange(4, n), 49_999, replace=False)])
    hypergraph = hl.Hypergraph(sp.hstack([H, sp.csr_array(crowd[:, None])]))
    words = np.column_stack([y, rng.integers(width, size=(n, 9))])
    X = sp.csr_array((np.ones(words.size), (np.arange(n).repeat(10), words.ravel())), (n, width))
    X += sp.coo_array((np.ones(width), ([3] * width, np.arange(width))), X.shape)
    labels = np.where(rng.random(n) < LABELLED, y, np.nan)

    print("| Model | Ordinary row | In 10,000 hyperedges | In one of 50,000 | 50,000 features |")
    print("|---|---|---|---|---|")
    for name in names:
        model = MODELS[name](structure_views=[])
        model.set_params(**{"epochs": 2} if hasattr(model, "epochs") else {})
        model.fit(X, labels, hypergraph, validation=np.flatnonzero(labels >= 0)[:500])
        cells = []
        for row in range(4):
            start = time.perf_counter()
            model.explain(row)
            cells.append(f"{time.perf_counter() - start:.2f}")
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)


def print_faithfulness(cases):
    print("| Model | Data | Hyperedges | Members | Features |\n|---|---|---|---|---|")
    for case in cases:
        name, source = case.split(":")
        data, rng = hl.datasets.load(source), np.random.default_rng(0)
        train, _, test = hl.datasets.random_split(data.labels, LABELLED, 0, seed=0)
        y = np.full(len(data.labels), -1)
        y[train] = data.labels[train]
        hypergraph = data.hypergraph.replace(nodes=None, edges=None)
        model = MODELS[name](unlabeled=-1).fit(data.features, y, hypergraph)
        cells = [
            "{:.2f} / {:.2f}".format(*pairs.mean(axis=0)) if len(pairs) else ""
            for pairs in falls(model, rng.choice(test, ROWS, replace=False).tolist(), rng).values()
        ]
        print(f"| `{name}` | {source} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", hl.Notice)
    if sys.argv[1:2] == ["--speed"]:
        print_speed(int(sys.argv[2]), sys.argv[3:] or ["hgnn"])
    else:
        print_faithfulness(sys.argv[1:] or CASES)
