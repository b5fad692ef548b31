"""How numbers are shown."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from hyperloom.model import Model
from hyperloom.report.judged import Judged
from hyperloom.report.listings import ERRORS, Listing
from hyperloom.report.presentations.interface import Cards, Coloring, Sections
from hyperloom.report.scatter import error_histogram, scatter
from hyperloom.report.scores import amount, brief

_COLORS, _BANDS, _FEWEST_IN_BAND = 7, 5, 20


class Band(NamedTuple):
    """The rows whose answers lie in one range: their mean error, and their interval's record."""

    name: str
    rows: int
    mae: float
    width: float
    coverage: float


@dataclass(frozen=True)
class Numbers:
    model: Model

    metrics = ("r2", "mae", "rmse", "coverage")

    @property
    def target(self) -> str:
        targets = self.model.labels.targets
        return (
            f"numbers from {self._amount(np.nanmin(targets))} to {self._amount(np.nanmax(targets))}"
        )

    def cautions(self, judged: Judged) -> list[str]:
        return []

    def coloring(self) -> Coloring:
        answers, targets = self._decisions()[:, 0], self.model.labels.targets
        cuts, names = ranges(answers, _COLORS)
        labels = np.where(np.isnan(targets), -1, np.digitize(targets, cuts))
        return Coloring(np.digitize(answers, cuts), labels, names, "their answer", ordered=True)

    def cards(self, rows: np.ndarray, judged: Judged) -> Cards:
        places, targets = judged.places(rows), self.model.labels.targets[rows]
        labels = np.where(places < 0, targets, np.append(judged.truth, np.nan)[places])
        return Cards(
            said=[self._with_interval(*one) for one in self._decisions()[rows].tolist()],
            given=["" if np.isnan(one) else self._amount(one) for one in labels],
            held=["" if at < 0 else self._with_interval(*judged.answers[at]) for at in places],
        )

    def sections(self, judged: Judged) -> Sections:
        truth, (answers, low, high) = judged.truth, judged.answers.T
        worst = np.argsort(-abs(answers - truth), kind="stable")
        numbers = {"label": truth, "prediction": answers, "low": low, "high": high}
        ids, columns = (
            judged.all_ids(self.model.rows.ids),
            {n: v[worst] for n, v in numbers.items()},
        )
        lists = {ERRORS: Listing.of(judged.rows[worst], ids, **columns)}
        if not len(judged.rows):
            return Sections("numbers.html", {}, lists)
        errors, covered = answers - truth, (low <= truth) & (truth <= high)
        cuts, names = ranges(answers, min(_BANDS, len(truth) // _FEWEST_IN_BAND))
        codes = np.digitize(answers, cuts)
        bands = [
            Band(
                name,
                rows.sum(),
                *(part[rows].mean() for part in (abs(errors), high - low, covered)),
            )
            for code, name in enumerate(names)
            if (rows := codes == code).any()
        ]
        content = {
            "scatter": scatter(truth, answers, covered, self.model.task.shift is not None),
            "errors": error_histogram(errors),
            "bands": bands,
            "worst": [
                (row, self._amount(line.label), self._with_interval(*line[2:]))
                for row, line in lists[ERRORS].shown()
            ],
        }
        return Sections("numbers.html", content, lists)

    def label(self, value: Any) -> str:
        return amount(value, self._digits + 2)

    def answer(self, value: Any, confidence: float | None) -> str:
        return self._amount(value)

    def legend(self, value: Any) -> str:
        return (
            "Weights are in the label's units. Positive ones raise the answer, negative lower it."
        )

    def tally(self, labels: Mapping[Any, int]) -> str:
        ((mean, count),) = labels.items()
        return f"{count:,} labelled, with a mean of {self._amount(mean)}"

    @cached_property
    def _digits(self) -> int:
        """Enough to tell labels apart that lie close together, such as a city's latitudes."""
        targets = self.model.labels.targets
        size = abs(np.nanmedian(targets)) / np.nanstd(targets)
        return 4 + int(np.log10(max(size, 1)))

    def _amount(self, value: float) -> str:
        return amount(value, self._digits)

    def _with_interval(self, value: float, low: float, high: float) -> str:
        return f"{self._amount(value)} (90%: {self._amount(low)} to {self._amount(high)})"

    def _decisions(self) -> np.ndarray:
        return self.model.task.decisions(self.model.rows.outputs.prediction)


def ranges(values: np.ndarray, count: int) -> tuple[list[float], list[str]]:
    """Return round cuts that part `values` into about equal shares, and the names of the shares.

    >>> ranges(np.arange(100.0), 3)
    ([33.0, 66.0], ['under 33', '33 to 66', '66 or more'])
    """
    cuts = np.quantile(values, np.linspace(0, 1, max(count, 1) + 1)[1:-1])
    cuts = np.unique(cuts[cuts > values.min()])
    for digits in range(2, 16):
        if len(rounded := sorted({float(f"{cut:.{digits}g}") for cut in cuts})) == len(cuts):
            break
    if not (texts := [brief(cut, digits + 1) for cut in rounded]):
        return [], ["all"]
    between = (f"{low} to {high}" for low, high in pairwise(texts))
    return rounded, [f"under {texts[0]}", *between, f"{texts[-1]} or more"]
