"""Find the words, sentences and topics behind the answer for a text."""

from typing import cast

import numpy as np
import torch

from hyperloom.learners.interface import FittedOnTexts
from hyperloom.model import Model
from hyperloom.text.explanation import Explanation


def explain_text(model: Model, text: str, device: torch.device) -> Explanation:
    fitted = cast(FittedOnTexts, model.fitted)
    reading = fitted.context.read([text])
    (prediction,) = model.task.adjust(fitted.predict(reading, device).prediction)
    answer = model.task.answer(prediction)
    credit = fitted.credit(
        reading, answer.slope * (np.arange(len(prediction)) == answer.output), device
    )
    return Explanation(answer.value, answer.confidence, *credit.evidence(reading))
