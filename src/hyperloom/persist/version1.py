"""Format version 1, of releases 0.1 and 0.2: one file with an estimator's attributes by name.

Nothing else knows that layout. A few attributes are absent from the files of 0.1.
"""

from typing import Any, TypeAlias

import numpy as np

Tree: TypeAlias = dict[str, Any]

_SVMS = {
    "naive-bayes svm, words": ("terms", True),
    "svm, opening words stressed": ("openings", False),
    "naive-bayes svm, word pairs": ("pairs", True),
    "svm, runs of letters": ("letters", False),
}


def upgrade(content: Tree) -> tuple[Tree, Tree]:
    """Return the content of the two files that today's `save` would write."""
    name, state, keywords = content["model"], content["state"], content["keywords"]
    labelled, residual = "classes_" in state, state.get("structure_", {}).get("residual", 0.0)
    if "texts_" in state:
        context = "texts", {"texts": state["texts_"], "stemmer": keywords["stemmer"]}
    else:
        views = {"views": state["views_"], "feature_views": state["feature_views_"]}
        context = "nodes", views | {"structure": _structure(state["structure_"])}
    model = {
        "model": name,
        "written_by": content["written_by"],
        "keywords": keywords,
        "task": ("class", {"classes": state["classes_"]}) if labelled else None,
        "context": context,
        "fitted": _fitted(name, state, content, residual),
        "validation_scores": state.get("validation_scores_"),
        "prior": None,
        "source": state["source_"],
        "link_ids": None,
    }
    outputs = {
        "prediction": state.get("label_distributions_", np.empty((len(state["nodes_"]), 0))),
        "embedding": state["embedding_"],
        "view_embeddings": state.get("view_embeddings_"),
        "view_attention" if name == "dual-view" else "edge_attention": state.get("attention_"),
    }
    labels = _labels(state) if labelled else None
    return model, {"ids": state["nodes_"], "outputs": outputs, "labels": labels, "context": None}


def _labels(state: Tree) -> tuple[Any, ...]:
    folds = state["validation_folds_"]
    # Only the class of each held-out answer was kept.
    answers = state.get("validation_answers_", state.get("history_", {}).get("answers"))
    answers = np.empty(0, int) if answers is None else answers
    prediction = (answers[:, None] == np.arange(len(state["classes_"]))).astype(float)
    # Only a model that goes on to refit holds out several folds.
    return state["labels_"], (folds, prediction), state.get("refitted_", len(folds) > 1)


def _structure(state: Tree) -> tuple[str, Tree]:
    if "adjacency" in state:
        return "graph", state
    if "hypergraph" not in state:
        views = [name for name in ("structure", "attributes") if state.get(name)]
        return "dual", {name: _structure(state[name])[1] for name in views}
    hypergraph = state["hypergraph"]
    built = {name: ("neighbors", group) for name, group in state["built"].items()}
    if "views" in state:
        group = {"views": state["views"], "columns": hypergraph.edges.astype(np.int64)}
        built = {hypergraph.groups[0].name: ("attributes", group)}
    return "hypergraph", {"hypergraph": hypergraph, "built": built, "residual": state["residual"]}


def _fitted(kind: str, state: Tree, content: Tree, residual: float) -> Tree:
    def take(*names: str, **renamed: str) -> Tree:
        pairs = {name: name for name in names} | renamed
        return {new: state[f"{old}_"] for new, old in pairs.items()}

    if kind in ("auto", "auto-text"):
        return _blend(state, content) | take("weights", "embedder", "standings", "n_epochs")
    if kind == "linear":
        return _linear(state, len(content["state"]["classes_"]))
    if kind == "forest":
        return take(
            "roots", "children", "columns", "thresholds", "votes", classes="trained_classes"
        )
    if kind == "spreading":
        return take("alpha", "scores") | {
            "readout": take("prior", "sharpness", shares="class_shares")
        }
    if kind == "svm":
        return take("names", "weights", "biases", idf="rarity")
    if kind == "embedder":
        vectors = take("axes", "spread", "center", "rotation", "refiner", losses="loss_curve")
        return vectors | {"alpha": content["keywords"]["alpha"]}
    history = {key: value for key, value in state["history_"].items() if key != "answers"}
    network = take(weights="network") | {"history": history}
    if kind == "hypergat":
        return network | take("vocabulary", "topics")
    chosen = take("k", "clusters", "nearest_clusters") if kind == "dhgnn" else {}
    chosen |= {"residual": residual} if residual else {}
    return network | take("n_inputs") | {"chosen": chosen, "batch_size": state.get("batch_size_")}


def _blend(state: Tree, content: Tree) -> Tree:
    plans, members = {}, {}
    for name, member in state["members"].items():
        if "plans_" in state:
            kind, reads, residual, keywords = state["plans_"][name]
            kind = "linear" if kind == "logistic" else kind
            reads = "all" if reads == "none" and not state["feature_views_"] else reads
        elif name in _SVMS:
            kind, reads, residual = "svm", "none", 0.0
            keywords = dict(zip(("grams", "bayes"), _SVMS[name], strict=True))
        else:
            kind, reads, residual, keywords = "hypergat", "all", 0.0, {}
        plans[name], members[name] = (
            (kind, reads, keywords),
            _fitted(kind, member, content, residual),
        )
    return {"plans": plans, "members": members}


def _linear(state: Tree, n_classes: int) -> Tree:
    """Add the classes that had no training label, which get no chance."""
    coefficients = np.zeros((len(state["coefficients_"]), n_classes))
    intercepts, trained = np.full(n_classes, -np.inf), state["trained_classes_"]
    coefficients[:, trained], intercepts[trained] = state["coefficients_"], state["intercepts_"]
    return {"coefficients": coefficients, "intercepts": intercepts}
