"""``hyperloom similar``. It reads the model's arrays, and so never waits for torch."""

import json
from pathlib import Path

from hyperloom.cli.options import row_of
from hyperloom.cli.terminal import say, say_table
from hyperloom.errors import InputError
from hyperloom.persist import files
from hyperloom.similarity import most_similar


def run_similar(run: Path, row_id: str, k: int, as_json: bool) -> None:
    """Print the `k` other rows whose vectors have the largest cosine with that of `row_id`."""
    if isinstance(rows := files.read(run).rows, str):
        raise InputError(rows)
    ids, vectors = rows["ids"], rows["outputs"]["embedding"]
    row = row_of(row_id, ids, run)
    nearest, cosines = most_similar(vectors, vectors[row], k, repr(row_id), row)
    found = list(zip(map(str, ids[nearest]), cosines.tolist(), strict=True))
    if as_json:
        say(json.dumps([{"id": name, "similarity": round(value, 6)} for name, value in found]))
    else:
        say_table([["id", "similarity"], *([name, f"{value:.3f}"] for name, value in found)], "")
