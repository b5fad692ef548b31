"""The models' names and keywords, read from their source: importing them would import torch."""

import ast
from pathlib import Path

_ESTIMATORS = Path(__file__).parents[1] / "estimators"


class Catalog:
    """What the classes in `hyperloom.estimators` declare."""

    def __init__(self) -> None:
        modules = (ast.parse(path.read_bytes()) for path in sorted(_ESTIMATORS.rglob("*.py")))
        classes = [node for tree in modules for node in tree.body if isinstance(node, ast.ClassDef)]
        self._classes = {node.name: node for node in classes}
        self._models = {
            ast.literal_eval(keyword.value): node.name
            for node in classes
            for keyword in node.keywords
            if keyword.arg == "name"
        }

    def models(self, base: str) -> list[str]:
        """Return the names of the models that derive from the class called `base`."""
        wanted = self._classes[base]
        return [name for name, model in self._models.items() if wanted in self._lineage(model)]

    def keywords(self, model: str) -> list[str]:
        """Return the keywords of the model of that name, as ``get_params`` lists them."""
        # A subclass may take back a keyword, by declaring it again as a ClassVar.
        types = {
            ast.unparse(line.target): ast.unparse(line.annotation)
            for node in reversed(self._lineage(self._models[model]))
            if "settings" in map(ast.unparse, node.decorator_list)
            for line in node.body
            if isinstance(line, ast.AnnAssign)
        }
        return sorted(name for name, kind in types.items() if not kind.startswith("ClassVar"))

    def _lineage(self, name: str) -> list[ast.ClassDef]:
        if (node := self._classes.get(name)) is None:
            return []
        return [node, *(one for base in node.bases for one in self._lineage(ast.unparse(base)))]
