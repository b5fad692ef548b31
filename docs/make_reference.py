"""Write the reference pages from the commands' help and the docstrings: make reference"""

import inspect
import re
from collections import Counter
from dataclasses import fields
from functools import cached_property
from pathlib import Path
from textwrap import dedent
from types import FunctionType, MethodType

import typer.main

import hyperloom as hl
from hyperloom.cli.app import app
from hyperloom.estimators.base import Estimator
from hyperloom.explanation.clusters import Cluster
from hyperloom.explanation.evidence import Feature, Hyperedge, Member, NodeExplanation
from hyperloom.text.explanation import Explanation, Sentence, Topic, Word
from hyperloom.workflows.fit import FitResult

FOLDER = Path(__file__).parent / "reference"
NOTE = "<!-- `make reference` writes this page. Edit the help texts and docstrings instead. -->"
PUBLIC = {name: getattr(hl, name) for name in sorted({*hl.__all__, "plot"})}
ESTIMATORS = [v for v in PUBLIC.values() if inspect.isclass(v) and issubclass(v, Estimator)]
ESTIMATORS.sort(key=lambda estimator: not estimator.__name__.startswith("Auto"))
RECORDS = [NodeExplanation, Hyperedge, Member, Feature, Explanation, Word, Sentence, Topic, Cluster]


def table(header, rows):
    lines = [[cell.replace("|", r"\|") for cell in row] for row in [header, *rows]]
    lines.insert(1, ["---"] * len(header))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""


def code(names):
    return ", ".join(f"`{name}`" for name in names)


def sections(thing):
    """Return a NumPy-style docstring's sections by heading. The opening has the heading ""."""
    text = inspect.cleandoc(thing.__doc__ or "").replace("``", "`")
    parts = ["", *re.split(r"^(\w[\w ]*)\n-{3,}\n", text, flags=re.MULTILINE)]
    return dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))


def entries(thing, heading):
    """Return the names, values and meaning of each entry in a section such as Parameters."""
    found = re.findall(r"^(\S.*)((?:\n .*)*)", sections(thing).get(heading, ""), re.MULTILINE)
    heads = [(head.partition(" : "), " ".join(body.split())) for head, body in found]
    return [(names.split(", "), values, meaning) for (names, _, values), meaning in heads]


def entry_list(found, title=""):
    lines = [
        f"- {code(names)}" + f" ({values})" * bool(values) + f": {meaning}" * bool(meaning)
        for names, values, meaning in found
    ]
    return title + "\n".join(lines) if lines else ""


def summary(thing):
    """Return a docstring's opening, with its indented formulas in fences."""
    return re.sub(
        r"(?<=\n\n)(?:    .*\n?)+",
        lambda formula: f"```text\n{dedent(formula[0]).strip()}\n```\n",
        sections(thing)[""].replace("::\n", ":\n"),
    ).strip()


def signature(name, function):
    """Return how to call `function`, without the annotations."""
    given = inspect.signature(function).parameters.values()
    plain = [p.replace(annotation=p.empty) for p in given if p.name not in ("self", "cls")]
    return f"{name}{inspect.Signature(plain)}"


def describe(name, thing):
    """Return the paragraphs on one function or class."""
    parameters = entry_list(entries(thing, "Parameters"))
    return [f"**`{signature(name, thing)}`**", summary(thing), parameters]


def attributes(cls):
    """Return the list of the attributes and properties that `cls` itself documents."""
    properties = [
        ([name], "", " ".join(summary(value).split()))
        for name, value in vars(cls).items()
        if isinstance(value, property | cached_property) and value.__doc__ and name[0] != "_"
    ]
    return entry_list(entries(cls, "Attributes") + properties, "Attributes:\n\n")


def members(cls):
    """Return the paragraphs on the attributes and methods that `cls` itself documents."""
    parts = [attributes(cls)]
    # scikit-learn adds methods such as `set_fit_request` to each class.
    for name in (name for name in vars(cls) if not re.match("_|set_.*_request", name)):
        method = getattr(cls, name, None)
        if isinstance(method, FunctionType | MethodType) and method.__doc__:
            parts += describe(name, method)
    return parts


def commands():
    found = typer.main.get_command(app).commands
    rows = {name: {usage(p): about(p) for p in found[name].params} for name in found}
    counts = Counter(row for own in rows.values() for row in own.items())
    shared = {flag: text for (flag, text), n in counts.items() if n > 2 and flag.startswith("-")}
    yield "# Commands"
    yield (
        "Results go to standard output, and progress and notices to standard error. "
        "Bad input ends a command with a message and the exit status 2."
    )
    for name, command in found.items():
        needed = [usage(p) for p in command.params if p.param_type_name == "argument"]
        needed += [usage(p) for p in command.params if p.param_type_name == "option" and p.required]
        own = {flag: text for flag, text in rows[name].items() if shared.get(flag) != text}
        yield from (f"## {name}", f"**`hyperloom {' '.join([name, *needed])}`**")
        yield command.help
        yield table(["Option", "Meaning"], [(f"`{flag}`", text) for flag, text in own.items()])
        if others := [flag.split()[0] for flag in rows[name] if flag not in own]:
            yield f"[Shared options](#shared-options): {code(others)}."
    yield "## Shared options"
    yield table(["Option", "Meaning"], [(f"`{flag}`", text) for flag, text in shared.items()])


def usage(parameter):
    if parameter.param_type_name == "option":
        return f"{parameter.opts[0]} {parameter.metavar or ''}".strip()
    return parameter.metavar if parameter.required else f"[{parameter.metavar.strip('[]')}]"


def about(parameter):
    default = (
        ""
        if parameter.default is None or parameter.default is False
        else f" Default: `{parameter.default}`."
    )
    return parameter.help + default


def holds_keywords(cls):
    return cls.__module__.startswith("hyperloom.settings")


def estimators():
    bases = {e: [c for c in e.__mro__ if c.__module__.startswith("hyperloom")] for e in ESTIMATORS}
    users = {c: [e for e in ESTIMATORS if c in bases[e]] for e in ESTIMATORS for c in bases[e]}
    # A classifier and the regressor of the same name count as one model.
    shared = [c for c in users if len({e.model_name for e in users[c]}) > 1]
    shared.sort(key=lambda c: (-len(users[c]), c.__name__))

    def content(cls):
        return [entry_list(entries(cls, "Parameters"))] if holds_keywords(cls) else members(cls)

    yield "# Estimators"
    yield (
        "Each estimator is listed with all its keywords and their defaults. On the command line, "
        "pass a keyword as `--set KEY=VALUE`. What several estimators have in common is explained "
        "once, under [shared keywords](#shared-keywords) and "
        "[shared methods and attributes](#shared-methods-and-attributes), which has `fit` and "
        "`predict`."
    )
    first = {}
    for estimator in ESTIMATORS:
        yield from (f"## {estimator.__name__}", summary(estimator))
        if (twin := first.setdefault(estimator.model_name, estimator)) is not estimator:
            yield f"It has the keywords of [{twin.__name__}](#{twin.__name__.lower()})."
            continue
        defaults = sorted(f"{keyword.name}={keyword.default!r}" for keyword in fields(estimator))
        yield f"Keywords: `{', '.join(defaults)}`"
        for cls in sorted(bases[estimator], key=holds_keywords, reverse=True):
            yield from content(cls) if cls not in shared else ()
    for title, keywords in (("Shared keywords", True), ("Shared methods and attributes", False)):
        yield f"## {title}"
        for cls in shared:
            if holds_keywords(cls) == keywords and any(parts := content(cls)):
                yield "### " + re.sub(r"(?<=.)(?=[A-Z])", " ", cls.__name__).capitalize()
                yield summary(cls) if keywords else f"{summary(cls)}\n{whose(users[cls])}"
                yield from parts


def whose(users):
    others = [e for e in ESTIMATORS if e not in users]
    if len(users) <= len(others):
        return f"This applies to {code(e.__name__ for e in users)}."
    exceptions = f" except {code(e.__name__ for e in others)}" if others else ""
    return f"This applies to all estimators{exceptions}."


def functions():
    yield "# Functions and classes"
    yield "This is all of `import hyperloom as hl`, except the [estimators](estimators.md)."
    for name, thing in PUBLIC.items():
        if not inspect.ismodule(thing) and thing not in ESTIMATORS:
            yield f"## hl.{name}"
            is_error = inspect.isclass(thing) and issubclass(thing, Exception)
            yield from [summary(thing)] if is_error else describe(name, thing)
            yield from members(thing) if inspect.isclass(thing) else ()
    yield from ("## FitResult", summary(FitResult), *members(FitResult))
    yield from describe("save", FitResult.save)
    for name, module in PUBLIC.items():
        if inspect.ismodule(module):
            yield from (f"## hl.{name}", summary(module))
            for member in module.__all__:
                if callable(thing := getattr(module, member)):
                    yield from describe(member, thing)
                    yield attributes(thing) if inspect.isclass(thing) else ""
    yield "## Explanations and clusters"
    yield "`explain` and `clusters_` give these records, and `--json` prints the same fields."
    for record in RECORDS:
        yield from describe(record.__name__, record)


def pages():
    """Return the text of each generated page by its path."""
    return {
        FOLDER / f"{page.__name__}.md": "\n\n".join(filter(None, [NOTE, *page()])) + "\n"
        for page in (commands, estimators, functions)
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
