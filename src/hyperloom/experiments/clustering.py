"""How well clusters that were found without labels agree with the classes."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from sklearn.metrics import adjusted_mutual_info_score, normalized_mutual_info_score

import hyperloom as hl
from hyperloom import datasets
from hyperloom.experiments.protocol import Experiment, Outcome, Trial

_SCORES = {"NMI": normalized_mutual_info_score, "AMI": adjusted_mutual_info_score}


def _trials(name: str, told: bool, score: Callable[..., float]) -> dict[str, Trial]:
    data = datasets.load(name)

    def trial(seed: int, keywords: Mapping[str, Any], count: Any) -> Outcome:
        model = hl.Clusterer(n_clusters=count, n_seeds=1, random_state=seed).set_params(**keywords)
        start = time.perf_counter()
        labels = model.fit_predict(data.features, hypergraph=data.hypergraph)
        return Outcome(score(data.labels, labels), time.perf_counter() - start)

    trials: list[tuple[str, Trial]] = [
        ("Told the number of classes", partial(trial, count=int(data.labels.max()) + 1)),
        ("Not told", partial(trial, count="auto")),
    ]
    return dict(trials if told else trials[::-1])


EXPERIMENTS = {
    f"cluster-{name}": Experiment(
        f"Clusters of {title}, {'told' if told else 'not told'} their number",
        partial(_trials, name, told, _SCORES[score]),
        published,
        score=score,
    )
    for name, title, told, score, published in [
        ("coauthorship-cora", "co-authorship Cora", True, "NMI", 49.4),
        ("cocitation-cora", "co-citation Cora", True, "NMI", 46.0),
        ("cocitation-citeseer", "co-citation Citeseer", True, "NMI", 39.4),
        ("query", "search queries", True, "NMI", 64.0),
        ("high-school", "a high school's pupils", False, "NMI", None),
        ("abcdh-300", "a synthetic hypergraph", False, "AMI", 85.8),
    ]
}
