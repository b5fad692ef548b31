from pathlib import Path

import nbformat
from nbclient import NotebookClient

TOUR = Path(__file__).parents[1] / "examples" / "tour.ipynb"


def test_the_tour_runs_and_shows_its_results(tmp_path, monkeypatch):
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    book = NotebookClient(nbformat.read(TOUR, as_version=4), timeout=600).execute()

    def shown(code):
        (cell,) = (c for c in book.cells if c.cell_type == "code" and code in c.source)
        return cell.outputs[-1]["data"]

    assert shown("hl.fit(")["text/html"].startswith("<iframe sandbox")
    assert "300 rows, 200 with a label" in shown("hl.fit(")["text/plain"]
    assert "300 nodes, 30 hyperedges" in shown("from_pairs(purchases)")["text/html"]
    assert "luxury" in shown("model.predict(row")["text/plain"]
    assert "north product 21" in shown("model.explain(")["text/html"]
    assert shown("model.explain(")["text/plain"].startswith("Answer: luxury")
    assert float(shown("separate=True")["text/plain"]) > 0.85
