"""Names that users type: of models, keywords and experiments. Nothing heavy is imported here."""

import difflib
from collections.abc import Collection, Iterable

from hyperloom.errors import InputError


def choose(name: str, known: Collection[str], kind: str) -> str:
    """Return `name` as it is spelt among the `known` names."""
    if (spelt := name.strip().lower()) in known:
        return spelt
    near = difflib.get_close_matches(spelt, known, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    raise InputError(f"There is no {kind} {name!r}.{hint} Choose from {', '.join(known)}.")


def choose_model(
    name: str, for_texts: bool, node_models: Iterable[str], text_models: Iterable[str]
) -> str:
    """Return the registered name of the model that ``--model`` means."""
    of_nodes = {known: known for known in node_models if known != "module"}
    of_texts = {known.removesuffix("-text"): known for known in text_models}
    name = choose(name, of_nodes | of_texts, "model")
    if for_texts and name not in of_texts:
        raise InputError(
            f"The model {name} does not read texts. With --text, use {' or '.join(of_texts)}."
        )
    if not for_texts and name not in of_nodes:
        raise InputError(f"The model {name} reads texts. Name their column with --text COL.")
    return (of_texts if for_texts else of_nodes)[name]
