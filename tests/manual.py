"""Carry out the manual's shell lines, on small files of the names that they use."""

import re
import shlex
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import typer.main
from reference import communities
from typer.testing import CliRunner

import hyperloom as hl
from hyperloom.cli.app import app
from hyperloom.cli.options import pairs
from hyperloom.estimators import MODELS
from hyperloom.experiments import EXPERIMENTS
from hyperloom.io.files import split_spec

ROOT = Path(__file__).parents[1]
EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]

X, Y, H = communities(60)
IDS = [f"{row:03}" for row in range(60)]
CLASSES = np.array(["billing", "sales", "tech"], object)[Y]
LABELS = np.where(np.arange(60) % 2, CLASSES, None)
TARGETS = {"number": X[:, 0] + Y, "tags": CLASSES + "|" + np.roll(CLASSES, 1)}
TEXTS = [
    f"I was {['charged', 'offered', 'locked'][y]} twice. Please {['call', 'write'][row % 2]} soon."
    for row, y in enumerate(Y)
]


def parse(words):
    """Return the arguments of a ``hyperloom`` command by name, as the real parser reads them."""
    return typer.main.get_command(app).commands[words[0]].make_context(words[0], words[1:]).params


def check(line):
    """Check that a line's options, names and scripts exist, without running it."""
    words = shlex.split(line, comments=True)
    while words and re.match(r"[A-Z_]+=", words[0]):
        del words[0]
    match words:
        case [] | ["hyperloom", "--help" | "--version"] | ["cd" | "export" | "git", *_]:
            pass
        case ["hyperloom", "reproduce", *_]:
            # A word in capitals stands for a part of a name.
            name = re.sub("[A-Z]+", ".+", re.escape(parse(words[1:])["name"] or "ANY"))
            assert any(re.fullmatch(name, known) for known in EXPERIMENTS), line
        case ["hyperloom", *arguments]:
            parse(arguments)
        case ["torchrun", *arguments]:
            start = arguments.index("hyperloom")
            from torch.distributed.run import parse_args

            assert parse_args(arguments).training_script == "hyperloom", line
            parse(arguments[start + 1 :])
        case ["python", script, *arguments] if script.endswith(".py"):
            source = (ROOT / script).read_text("utf-8")
            flags = [word for word in arguments if word.startswith("--")]
            assert [flag for flag in flags if f'"{flag}"' not in source] == [], line
        case ["pytest", *arguments]:
            assert all((ROOT / word).exists() for word in arguments if "/" in word), line
        case ["make", target]:
            assert f"\n{target}:" in (ROOT / "Makefile").read_text(), line
        case ["pip", "install" | "wheel", *_]:
            assert set(re.findall(r"[\[,](\w+)(?=[,\]])", line)) <= EXTRAS.keys(), line
        case _:
            raise AssertionError(f"The tests of the manual do not know the command in: {line}")
    return words


def _takes_epochs(given):
    name = given.get("model", "embedder")
    name += "-text" if name == "auto" and given["text"] else ""
    return "epochs" in MODELS[name]().get_params()


def _kinds(given):
    return pairs(given.get("kinds") or (), "--column", "NAME=KIND")


class Shell:
    """Runs one page's lines in the current folder, and makes the input files that they name."""

    def __init__(self):
        self.columns = {"age": X[:, 0], "spend": X[:, 1], "visits": X[:, 2]}
        self.made = set()

    def run(self, line):
        words = check(line)
        if words[:1] != ["hyperloom"] or words[1] in ("reproduce", "demo"):
            return
        if not words[1].startswith("--"):
            given = parse(words[1:])
            if given.get("encoders") or "image" in _kinds(given).values():
                return  # These would be downloads.
            self._provide(words[1], given)
            if words[1] in ("fit", "embed") and _takes_epochs(given) and "epochs=" not in line:
                words += ["--set", "epochs=3"]  # No example needs good answers.
        result = CliRunner().invoke(app, words[1:], catch_exceptions=False)
        assert result.exit_code == 0, f"{line}\n{result.output}"

    def _provide(self, command, given):
        named = {
            given.get("label"): TARGETS.get(given.get("task"), LABELS),
            given.get("text"): TEXTS,
        }
        named[given.get("split")] = np.resize(["train"] * 6 + ["val"] * 2 + ["test"] * 2, 60)
        for column in (*(given.get("ignore") or ()), *(given.get("group_by") or ())):
            named[column] = H.argmax(axis=1)
        for column, kind in _kinds(given).items():
            named[column] = TEXTS if kind == "text" else H.argmax(axis=1)
        self.columns |= {column: values for column, values in named.items() if column}
        table = pd.DataFrame({given.get("id_column") or "id": IDS} | self.columns)
        if command == "predict":
            table.iloc[:, 0] = "new-" + table.iloc[:, 0]
        ids, (rows, groups) = table.iloc[:, 0].to_numpy(), H.nonzero()

        self._write(given.get("table"), table)
        if path := given.get("candidates"):
            self._write(path, pd.DataFrame({"node": ids[:9], "group": np.arange(9) // 3}))
        for key, names, ends in (
            ("members", ["node", "group"], [ids[rows], groups]),
            ("edges", ["source", "target"], [ids, np.roll(IDS, 3)]),
        ):
            for path, columns in map(split_spec, given.get(key) or ()):
                values = [*ends, 1.0]
                self._write(path, pd.DataFrame(dict(zip(columns or names, values, strict=False))))
        for path in pairs(given.get("views") or (), "--view", "NAME=FILE").values():
            self._write(path, pd.DataFrame({"id": ids, "x": X[:, 3], "y": X[:, 4]}))
        for path in given.get("hypergraphs") or ():
            if not Path(path).exists():
                hl.io.write(hl.Hypergraph(H, nodes=ids), path)
        if command == "inspect":
            self._write(given["file"], table)

    def _write(self, name, frame):
        """Make a file, with the columns named so far, unless it is a command's own output."""
        if name is None or ((path := Path(name)).exists() and path not in self.made):
            return
        self.made.add(path)
        if path.suffix == ".npy":
            np.save(path, X)
        else:
            {".csv": frame.to_csv, ".parquet": frame.to_parquet}[path.suffix](path, index=False)
