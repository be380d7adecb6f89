"""What a user asks of a fit."""

from dataclasses import dataclass

from penchant.errors import InputError, listed, suggestion
from penchant.learning.forms import FORMS
from penchant.log.roles import RoleKeywords


class FitKeywords(RoleKeywords, total=False):
    """Column roles, and the settings of the paper's methods."""

    form: str
    alpha: float
    smoothing: float
    alternate: bool


@dataclass(frozen=True)
class Recipe:
    form: str = "scored"
    alpha: float = 0.5
    """The order of the Rényi divergence. At 0.5, with no smoothing, it is cross-entropy."""
    smoothing: float = 0.0
    alternate: bool = False
    """Whether embeddings and weights take turns to train."""

    def __post_init__(self) -> None:
        if self.form not in FORMS:
            raise InputError(
                f"There is no form {self.form!r}.{suggestion(self.form, FORMS)} Choose from {listed(FORMS)}."
            )
        if not 0 <= self.smoothing < 1:
            raise InputError(f"--smoothing is {self.smoothing}. It must be at least 0 and below 1.")
        if not 0 < self.alpha <= 10:
            raise InputError(f"--alpha is {self.alpha}. It must be above 0 and at most 10.")
        if self.alpha >= 1 and not self.smoothing:
            raise InputError(
                "With --alpha of 1 or more the divergence is infinite unless targets are smoothed. "
                "Add --smoothing 0.05."
            )
