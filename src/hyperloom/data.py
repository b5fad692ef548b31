"""Put views, labels and a hypergraph's nodes into one order, by id wherever they have ids."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hyperloom.arrays import from_tensor
from hyperloom.errors import InputError, counted
from hyperloom.features import Views
from hyperloom.hypergraph import Hypergraph

_INDEXED = (pd.Series, pd.DataFrame)


class Data(NamedTuple):
    """A user's inputs, aligned. The rows follow X, or y where there is no X."""

    views: dict[str, Any]
    y: Any
    hypergraph: Hypergraph | None
    ids: pd.Index | None
    n_rows: int
    named_views: bool = False
    """Whether X came as a dict of views."""
    whole: Hypergraph | None = None
    """The hypergraph as it was given, if it has more nodes than these rows."""

    @property
    def label_name(self) -> str:
        """What messages call the labels."""
        name = self.y.name if isinstance(self.y, pd.Series) else None
        return "y" if name is None else f"Column {name!r}"

    @property
    def row_ids(self) -> np.ndarray:
        return np.arange(self.n_rows) if self.ids is None else self.ids.to_numpy(copy=True)

    def take(self, rows: np.ndarray, as_new: bool = False) -> "Data":
        """Return the inputs of some rows, without their labels. See `Hypergraph.take`."""
        ids = pd.Index(rows) if self.ids is None else self.ids[rows]
        views = {name: _take(view, rows) for name, view in self.views.items()}
        # Without ids of its own, the hypergraph stays matched to the views by position.
        hypergraph = self.hypergraph and self.hypergraph.take(rows, as_new).replace(nodes=None)
        return Data(views, None, hypergraph, ids, len(rows), self.named_views)


def align(X: Any, y: Any, hypergraph: Hypergraph | None, more_nodes: bool = False) -> Data:
    """Match the inputs' rows, refusing any match that would rest on chance. `y` may be None.

    With `more_nodes`, the hypergraph may have nodes that X lacks, which are then left out.
    """
    if hypergraph is not None and not isinstance(hypergraph, Hypergraph):
        raise InputError(
            f"hypergraph must be a Hypergraph, not {type(hypergraph).__name__}. "
            "Make one with Hypergraph.from_pairs, from_edges or from_incidence."
        )
    views = _as_views(X)
    if hasattr(y, "__array__") and not hasattr(y, "__len__"):
        y = np.asarray(y)
    y = y.toarray() if sp.issparse(y := from_tensor(y)) else y
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if was_dict := isinstance(y, Mapping):
        y = pd.Series(y, dtype=object)
    if views:
        views, ids, count = _align_views(views)
    elif hypergraph is None:
        raise InputError(
            "There are neither features nor hyperedges to learn from. Give either, or both."
        )
    else:
        ids, count = _featureless_rows(y, hypergraph)
    whole = None
    if more_nodes and views and (rows := rows_among(hypergraph, ids)) is not None:
        assert hypergraph is not None
        whole, hypergraph = hypergraph, hypergraph.take(rows, by_id=False)
    if hypergraph is not None:
        hypergraph = _align_hypergraph(
            hypergraph, ids, count, has_array=count > 1 and (bool(views) or y is not None)
        )
        if ids is None and hypergraph.node_ids is not None:
            ids = as_index(hypergraph.node_ids)
    # Beside an array, a Series goes by position, as in scikit-learn. A dict never does.
    alone = isinstance(y, _INDEXED) and not views and ids is None
    if was_dict or (alone and y.index.isin(range(count)).all()):
        y = _reindexed(y, pd.RangeIndex(count) if ids is None else ids)
    y = y if y is None else align_values(y, ids, count)
    _refuse_label_among_features(views, y)
    return Data(views, y, hypergraph, ids, count, _is_dict_of_views(X), whole)


def ids_of(X: Any) -> pd.Index | None:
    """Return the index of a DataFrame, or of the first one among views."""
    views = X.values() if _is_dict_of_views(X) else [X]
    return next((view.index for view in views if isinstance(view, pd.DataFrame)), None)


def rows_among(hypergraph: Any, ids: pd.Index | None) -> np.ndarray | None:
    """Return where `ids` stand among a hypergraph's nodes, if it has others too, or else None."""
    if ids is None or getattr(hypergraph, "node_ids", None) is None or ids.has_duplicates:
        return None
    nodes = as_index(hypergraph.node_ids)
    rows = nodes.get_indexer(ids)
    if not 0 < (rows >= 0).sum() < len(nodes):
        return None
    if (rows < 0).any():
        unmatched = {_spelling(node): node for node in nodes.delete(rows[rows >= 0])}
        for row in ids[rows < 0].tolist():
            if _spelling(row) in unmatched:
                raise InputError(
                    f"X has the id {row!r} where the hypergraph has {unmatched[_spelling(row)]!r}. "
                    "Spell them alike, and give them one type. If they are two nodes, add the "
                    "first to the hypergraph with nodes=."
                )
    return rows[rows >= 0]


def take_rows(view: Any, rows: np.ndarray) -> Any:
    """Return some rows of X or y, with their ids if they have any."""
    if _is_dict_of_views(view):
        return {name: take_rows(one, rows) for name, one in view.items()}
    if sp.issparse(view):
        return sp.csr_array(view)[rows]
    return view if view is None else getattr(view, "iloc", view)[rows]


def _spelling(node: Any) -> str:
    return str(node).strip().casefold().removesuffix(".0").lstrip("0")


def position_of(wanted: Any, ids: np.ndarray) -> int:
    """Return where one id stands among a model's."""
    if not pd.api.types.is_hashable(wanted):
        raise InputError(f"Give one id, not a value of type {type(wanted).__name__}.")
    found = np.flatnonzero(pd.Index(ids, dtype=ids.dtype, tupleize_cols=False).isin([wanted]))
    if not len(found):
        raise InputError(
            f"The model has no row with the id {wanted!r}. Its ids are in nodes_, such as "
            f"{ids[:1].tolist()[0]!r}; check their type, since '7' and 7 differ."
        )
    if len(found) > 1:
        raise InputError(f"{len(found):,} rows have the id {wanted!r}. Fit with one id for each.")
    return int(found[0])


def _take(view: Any, rows: np.ndarray) -> Any:
    part = take_rows(view, rows)
    return part.reset_index(drop=True) if isinstance(part, pd.DataFrame) else part


def _is_dict_of_views(X: Any) -> bool:
    # SciPy's dictionary-of-keys matrix is a dict too.
    return isinstance(X, Mapping) and not hasattr(X, "shape")


def as_index(ids: np.ndarray) -> pd.Index:
    """Return ids as an index, each one as it is."""
    return pd.Index(ids, dtype=object, tupleize_cols=False)


def _as_views(X: Any) -> dict[str, Any]:
    views = {} if X is None else X if _is_dict_of_views(X) else {Views.SINGLE: X}
    views = {str(name): from_tensor(view) for name, view in views.items()}
    for name, view in views.items():
        if not hasattr(view, "shape"):
            views[name] = view = np.asarray(view, None if hasattr(view, "__array__") else object)
        if len(view.shape) != 2 or view.shape[0] == 0:
            raise InputError(
                f"{name} has shape {view.shape}, but it needs two dimensions. "
                "Reshape your data to one row per node."
            )
    return views


def _align_views(views: dict[str, Any]) -> tuple[dict[str, Any], pd.Index | None, int]:
    counts = {name: view.shape[0] for name, view in views.items()}
    if len(set(counts.values())) > 1:
        sizes = ", ".join(f"{name!r} has {count:,}" for name, count in counts.items())
        raise InputError(
            f"The views differ in their number of rows: {sizes}. Give each the same rows."
        )
    frames = {name: view for name, view in views.items() if isinstance(view, pd.DataFrame)}
    lead = next(iter(frames), None)
    ids = None if lead is None else frames[lead].index
    for name, frame in frames.items():
        if not frame.index.equals(ids):
            views[name] = frame.iloc[
                _positions(frame.index, ids, f"View {name!r}", f"view {lead!r}")
            ]
    return views, ids, max(counts.values())


def _featureless_rows(y: Any, hypergraph: Hypergraph) -> tuple[pd.Index | None, int]:
    if not isinstance(y, _INDEXED) or hypergraph.node_ids is None:
        return None, hypergraph.n_nodes
    nodes = as_index(hypergraph.node_ids)
    if not y.index.isin(nodes).any():
        if not y.index.equals(pd.RangeIndex(len(y))):
            _positions(nodes, y.index, "The hypergraph", "y")
        return None, hypergraph.n_nodes
    # Labels for a few nodes leave the order to the hypergraph.
    ids = y.index if nodes.isin(y.index).all() else nodes.append(y.index[~y.index.isin(nodes)])
    return ids, len(ids)


def _align_hypergraph(
    hypergraph: Hypergraph, ids: pd.Index | None, count: int, has_array: bool
) -> Hypergraph:
    if ids is None or hypergraph.node_ids is None:
        if hypergraph.order_inferred and has_array:
            raise InputError(
                "The order of the hypergraph's nodes was inferred from their names, so rows "
                "without ids cannot be matched to them. Build it with nodes=[...] in the "
                "rows' order, or give a DataFrame (and labels as a Series) indexed by node id. "
                "A Pipeline keeps the index after set_output(transform='pandas')."
            )
        if hypergraph.n_nodes != count:
            raise InputError(
                f"There are {counted(count, 'row')}, but the hypergraph has "
                f"{counted(hypergraph.n_nodes, 'node')}. Build it over the same rows; "
                f"nodes=range({count}) includes those that are in no hyperedge. To fit on a part "
                "of the nodes, as scikit-learn's cross-validation does, give X as a DataFrame and "
                "name the nodes by its index: hypergraph.replace(nodes=X.index)."
            )
        if ids is not None and _is_shuffled_range(ids):
            raise InputError(
                "X's index holds the numbers of the hypergraph's nodes in another order, so rows "
                "could be matched by index or by position. For the index, build the hypergraph "
                f"with nodes=range({count}). For positions, pass X.reset_index(drop=True)."
            )
        return hypergraph

    nodes = as_index(hypergraph.node_ids)
    if nodes.equals(ids):
        return hypergraph
    place = _positions(ids, nodes, "X", "the hypergraph")
    columns = np.arange(hypergraph.n_edges)
    for group in hypergraph.groups:
        if group.graph:
            # A graph's hyperedge j belongs to node j, so every row must be one of its nodes.
            columns[group.span] = group.start + _positions(nodes, ids, "The graph", "X")
    incidence = hypergraph.incidence()[:, columns].tocoo()
    incidence.resize(count, hypergraph.n_edges)
    incidence.row = place[incidence.row]
    moved = (columns != np.arange(len(columns))).any()
    return hypergraph.replace(
        incidence=incidence,
        weights=hypergraph.edge_weights[columns],
        nodes=ids,
        edges=hypergraph.edges[columns] if moved else hypergraph.edge_ids,
        order_inferred=False,
    )


def align_values(y: Any, ids: pd.Index | None, count: int) -> Any:
    """Return one value for each row. A Series is matched to the rows' `ids` by its index."""
    if isinstance(y, _INDEXED) and ids is not None and not y.index.equals(ids):
        only_counts_rows = len(y) == count and y.index.equals(pd.RangeIndex(count))
        if only_counts_rows and y.index.isin(ids).all():
            raise InputError(
                "y is numbered 0, 1, 2, ... and X has those numbers in another order, so they "
                "could be matched by index or by position. Pass y.loc[X.index] or y.to_numpy()."
            )
        if not only_counts_rows:
            return _reindexed(y, ids)
    if not hasattr(y, "__len__") or len(y) != count:
        size = counted(len(y), "label") if hasattr(y, "__len__") else "no length"
        raise InputError(
            f"y has {size} for {counted(count, 'row')}. Give None for a row without one."
        )
    return y


def _refuse_label_among_features(views: dict[str, Any], y: Any) -> None:
    if not isinstance(y, pd.Series) or (name := y.name) is None:
        return
    labels = np.asarray(y, dtype=object)
    known = pd.notna(labels)
    for view, frame in views.items():
        if list(getattr(frame, "columns", ())).count(name) == 1 and all(
            map(np.array_equal, frame[name].to_numpy(object, na_value="")[known], labels[known])
        ):
            raise InputError(f"{view} holds the labels, in its column {name!r}. Drop that column.")


def _is_shuffled_range(ids: pd.Index) -> bool:
    return (
        ids.dtype.kind == "i"
        and not ids.is_monotonic_increasing
        and ids.isin(range(len(ids))).all()
    )


def _reindexed(y: pd.Series, ids: pd.Index) -> pd.Series:
    _positions(ids, y.index, "X", "y")
    if y.index.has_duplicates:
        raise InputError(f"y has two labels for {y.index[y.index.duplicated()][0]!r}. Keep one.")
    return y.astype(object).reindex(ids)


def _positions(index: pd.Index, wanted: pd.Index, owner: str, source: str) -> np.ndarray:
    """Return where each of the `wanted` ids, which come from `source`, stands in `index`."""
    if index.has_duplicates:
        repeated = index[index.duplicated()].tolist()[0]
        raise InputError(f"{owner} has the duplicate id {repeated!r}. Keep one row for each id.")
    positions = index.get_indexer(wanted)
    if (missing := positions < 0).any():
        raise InputError(
            f"{owner} has no row for {missing.sum():,} of the {counted(len(wanted), 'id')} in "
            f"{source}, such as {wanted[missing].tolist()[0]!r}. Rows are matched by a DataFrame's "
            "index: set it to the ids, and check their type, since '7' and 7 differ."
        )
    return positions


def as_labels(y: Any, name: str) -> np.ndarray:
    """Return one label for each row, with None or NaN for a gap, a masked value or empty text."""
    y = from_tensor(y)
    if np.ma.isMaskedArray(y):
        y = y.tolist()
    elif isinstance(getattr(y, "dtype", None), pd.api.extensions.ExtensionDtype):
        y = y.astype(object)  # Or whole numbers with gaps would turn into floats.
    # A plain list stays objects: NumPy would turn the NaN in ["a", nan] into the class "nan".
    vector = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise InputError(f"{name} has shape {vector.shape}, but it needs one label for each row.")
    if vector.dtype.kind in "OU":
        vector = pd.Series(vector, dtype=object).mask(lambda labels: labels.eq("")).to_numpy()
    return vector


def as_weights(sample_weight: Any, ids: pd.Index | None, labelled: np.ndarray) -> np.ndarray:
    """Return one weight for each row, with a mean of 1 over the `labelled` rows that have any."""
    try:
        given = sample_weight if isinstance(sample_weight, _INDEXED) else np.asarray(sample_weight)
        weights = np.array(align_values(given, ids, len(labelled)), dtype=float)
    except InputError as error:
        raise InputError(
            f"sample_weight does not match the rows, as a y would not: {error}"
        ) from None
    except (TypeError, ValueError):
        raise InputError("sample_weight must hold one number for each row.") from None
    if weights.ndim != 1 or not (np.isfinite(weights[labelled]) & (weights[labelled] >= 0)).all():
        raise InputError("sample_weight must have a finite number of 0 or more for each label.")
    if not weights[labelled].any():
        raise InputError("sample_weight is zero for every label. Give some rows a weight.")
    weights[~labelled] = 0
    return np.where(labelled, weights / weights[weights > 0].mean(), 1)
