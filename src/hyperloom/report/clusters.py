"""The report of a `Clusterer`."""

from typing import Any

import pandas as pd

from hyperloom.errors import counted
from hyperloom.model import Model
from hyperloom.report.atlas import MapOptions
from hyperloom.report.page import render
from hyperloom.report.presentations.interface import Cards, Coloring
from hyperloom.report.reading import Reading

_SHOWN = 100
_STABLE, _FAIR = 0.85, 0.6


def cluster_verdict(metrics: dict[str, Any]) -> tuple[str, str]:
    """Return how many clusters there are, and how far they can be trusted."""
    how = "Found" if metrics["tried"] else "Made"
    headline = f"{how} {counted(metrics['n_clusters'], 'cluster')}"
    if (stability := metrics["stability"]) is None:
        return headline, "Their stability was not measured."
    judgement = (
        "They are stable: other seeds give nearly the same clusters"
        if stability >= _STABLE
        else "They are fairly stable: other seeds move some rows"
        if stability >= _FAIR
        else "They are unstable: other seeds give other clusters"
    )
    return headline, f"{judgement} (agreement {stability:.2f}, where 1 is full and 0 is chance)."


def cluster_page(name: str, reading: Reading, model: Model, metrics: dict[str, Any]) -> str:
    clusters, ids = metrics["clusters"][:_SHOWN], pd.Index(model.rows.ids)
    typical = [ids.get_indexer(cluster["typical"]).tolist() for cluster in clusters]
    names = [f"{one['cluster']}: {one['name'].partition(', ')[0]}" for one in metrics["clusters"]]
    names.append("no cluster")
    answers = model.rows.outputs.prediction[:, 0] % len(names)
    return render(
        "clusterer.html",
        model,
        pinned=[row for rows in typical for row in rows],
        options=MapOptions(
            Coloring(answers, answers, names, "their cluster"),
            lambda rows: Cards(answers[rows].tolist(), names=names, title="Cluster"),
        ),
        name=name,
        reading=reading,
        found=metrics,
        verdict=cluster_verdict(metrics),
        clusters=list(zip(clusters, typical, strict=True)),
        answers=answers,
    )
