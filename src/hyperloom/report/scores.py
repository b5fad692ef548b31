"""How scores and amounts are written."""

import math

from hyperloom.display import percent

TITLES = {
    "accuracy": "accuracy",
    "macro_f1": "macro F1",
    "balanced_accuracy": "balanced accuracy",
    "log_loss": "log loss",
    "auc": "AUC",
    "r2": "R²",
    "mae": "MAE",
    "rmse": "RMSE",
    "coverage": "coverage",
    "macro_ap": "macro AP",
    "micro_f1": "micro F1",
}


def score_text(metric: str, value: float | None) -> str:
    """Return a score as it is usually written, or nothing if it is undefined."""
    if value is None or math.isnan(value):
        return ""
    if metric in ("mae", "rmse"):
        return amount(value)
    return f"{value:z.3f}" if metric in ("r2", "auc", "log_loss") else percent(value)


def amount(value: float, digits: int = 4) -> str:
    """Return a number with so many digits, or with all those before the point.

    >>> amount(1234567.8), amount(6.54321), amount(-0.000012345, 2)
    ('1,234,568', '6.543', '-1.2e-05')
    """
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:,.{digits}g}"


def brief(value: float, digits: int = 3) -> str:
    """Return a number for an axis or a legend.

    >>> brief(2_500_000), brief(2010), brief(0.25)
    ('2.5M', '2,010', '0.25')
    """
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if max(size, 1e4) <= abs(value) < 1e13:
            return amount(value / size, digits) + letter
    return amount(value, digits)
