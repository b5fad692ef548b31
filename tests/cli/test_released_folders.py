"""Models that a release's command line wrote must read new files, and answer, as it did.

Running this file adds a fixture for each job that has none. It never replaces one.
"""

import json
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

from hyperloom.cli.app import app

FIXTURES = Path(__file__).parents[1] / "fixtures" / "commands"
ANSWERS = FIXTURES / "answers.json"
N_FITTED = 36
SMALL = "--set hidden=4 --set epochs=10"
JOBS = {
    "members.v1": (
        f"fit t.csv --label kind --members bought.csv {SMALL}",
        "new-t.csv --members new-bought.csv",
    ),
    "group-by.v1": (
        f"fit t.csv --label kind --group-by town --model hgnn {SMALL}",
        "new-t.csv",
    ),
    "views.v1": (
        f"fit t.csv --label kind --view body=body.csv --view scan=scan.npy --model hgnn {SMALL}",
        "new-t.csv --view body=new-body.csv --view scan=new-scan.npy",
    ),
    "edges.v1": (
        f"fit t.csv --label kind --edges links.csv --model dual-view {SMALL}",
        "new-t.csv --edges new-links.csv",
    ),
    "decimal-commas-day-first.v1": (
        f"fit europe.csv --label kind --id code --model hgnn {SMALL}",
        "new-europe.csv",
    ),
    "text.v1": (
        f"fit notes.csv --label kind --text note --model hypergat --set width=4 {SMALL}",
        "new-notes.csv",
    ),
    "columns.v2": (f"fit films.csv --label kind --ignore score {SMALL}", "new-films.csv"),
    "numbers.v2": (
        f"fit films.csv --label score --ignore kind --members crew.csv {SMALL}",
        "new-films.csv --members new-crew.csv",
    ),
    "tags.v2": (f"fit films.csv --label cast --task tags {SMALL}", "new-films.csv"),
}
"""Each fixture's command, and the arguments of `predict`."""


def write_inputs():
    """Write the fitted rows' files, and the new rows' as ``new-NAME``."""
    row = np.arange(N_FITTED + 4)
    new, ids = row >= N_FITTED, [f"{i:03}" for i in row]
    kind = np.where(row % 6 < 4, np.array(["even", "odd"])[row % 2], "")
    size = (row % 2 + np.sin(row)).round(3)
    # On their own, the new rows could be read month first, and with commas between thousands.
    days = [f"{1 + i % 12 + 14 * (i % 2 and i < N_FITTED):02}/{1 + i % 5:02}/2024" for i in row]
    prices = [
        f"{2 + x:.{3 if late else 2}f}".replace(".", ",") for x, late in zip(size, new, strict=True)
    ]
    notes = np.array(["The invoice is wrong. Refund it.", "The app crashes. It froze."])[row % 2]
    towns = np.array(["Oslo", "Rome", "Lima", "Kyiv"])[row % 4]
    tables = {
        "t": {"id": ids, "size": size, "town": towns, "kind": kind},
        "bought": {"id": ids, "product": [f"p{i % 6}" for i in row]},
        "body": {"id": ids, "height": np.cos(row).round(3), "weight": row % 2 + row % 5},
        "links": {"source": ids, "target": [ids[(i + 4) % 12] for i in row]},
        "europe": {"code": ids, "price": prices, "day": days, "kind": kind},
        "notes": {"id": ids, "note": notes, "kind": kind},
    }
    for prefix, rows in (("", ~new), ("new-", new)):
        np.save(f"{prefix}scan.npy", np.sin(np.outer(row, [1, 2, 3]))[rows])
        for name, columns in tables.items():
            separator = ";" if name == "europe" else ","
            pd.DataFrame(columns)[rows].to_csv(f"{prefix}{name}.csv", index=False, sep=separator)
    write_films()


def write_films():
    """Write enough rows for boosted trees, with a list, a code and prose among the columns."""
    row = np.arange(100)
    words = np.array(["storm", "river", "letter", "garden", "winter", "market", "engine"])
    films = pd.DataFrame(
        {
            "id": [f"{i:03}" for i in row],
            "studio": (row % 23) ** 3 + 101,
            "length": np.sin(row).round(3),
            "cast": ["|".join(words[(i * np.arange(1, 2 + i % 3)) % 7]) for i in row],
            "plot": [f"The {words[i % 7]} comes to town on day {i}, and all change." for i in row],
            "kind": np.where((np.sin(row) > 0) ^ (row % 23 < 4), "long", "short"),
            "score": np.exp(3 * (np.sin(row) > 0.8) + row % 5 / 4 + np.cos(row) / 9).round(2),
        }
    )
    crew = pd.DataFrame({"id": films["id"], "team": [f"t{i % 10}" for i in row]})
    for prefix, rows in (("", slice(96)), ("new-", slice(96, None))):
        films[rows].to_csv(f"{prefix}films.csv", index=False)
        crew[rows].to_csv(f"{prefix}crew.csv", index=False)


def command(line):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def answers(name):
    shutil.copytree(FIXTURES / name, "released")
    command(f"predict released {JOBS[name][1]} --out answers.csv")
    why = json.loads(command("explain released 004 --json"))
    evidence = why["words"] if "words" in why else why["hyperedges"] + why["features"]
    return {
        "predict": pd.read_csv("answers.csv").filter(regex="^p_|^low$|^high$").to_numpy().tolist(),
        "similar": [
            row["similarity"] for row in json.loads(command("similar released 004 --json"))
        ],
        "explain": [why["confidence"] or 0, *(item["weight"] for item in evidence)],
    }


@pytest.mark.parametrize("name", JOBS)
def test_a_released_folder_gives_its_recorded_answers(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs()
    found = answers(name)
    for question, recorded in json.loads(ANSWERS.read_text())[name].items():
        assert_allclose(found[question], recorded, atol=1e-4, err_msg=question)


if __name__ == "__main__":
    recorded = json.loads(ANSWERS.read_text()) if ANSWERS.exists() else {}
    for name in JOBS.keys() - recorded.keys():
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write_inputs()
            command(f"{JOBS[name][0]} --out run")
            (FIXTURES / name).mkdir(parents=True)
            for file in Path("run").glob("*.safetensors"):
                shutil.copy(file, FIXTURES / name)
            recorded[name] = answers(name)
    ANSWERS.write_text(json.dumps(recorded, sort_keys=True) + "\n")
