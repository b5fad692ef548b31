"""``hyperloom similar``. It reads the model's arrays, and so never waits for torch."""

import json
from pathlib import Path

import numpy as np

from hyperloom.arrays import reciprocal
from hyperloom.cli.options import row_of
from hyperloom.cli.terminal import say, say_table
from hyperloom.errors import InputError, counted, notify
from hyperloom.persist import files


def run_similar(run: Path, row_id: str, k: int, as_json: bool) -> None:
    """Print the `k` other rows whose vectors have the largest cosine with that of `row_id`."""
    if isinstance(rows := files.read(run).rows, str):
        raise InputError(rows)
    ids, vectors = rows["ids"], rows["outputs"]["embedding"]
    row = row_of(row_id, ids, run)
    scales = reciprocal(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)))
    if not scales[row]:
        raise InputError(
            f"The vector of {row_id!r} is all zeros, so no row is nearer to it than another. "
            "Give it features or a hyperedge."
        )
    cosines = (vectors @ vectors[row] * scales * scales[row]).clip(-1, 1)
    order = np.argsort(-cosines, kind="stable")
    nearest = order[(order != row) & (scales[order] > 0)][:k]
    if len(nearest) < k:
        notify(f"The model has only {counted(len(nearest), 'other row')} with a vector.")
    if as_json:
        say(
            json.dumps(
                [{"id": str(ids[i]), "similarity": round(float(cosines[i]), 6)} for i in nearest]
            )
        )
    else:
        say_table(
            [["id", "similarity"], *([str(ids[i]), f"{cosines[i]:.3f}"] for i in nearest)], ""
        )
