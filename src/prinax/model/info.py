"""How a model was found."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FitInfo:
    """
    Attributes
    ----------
    solver
        The solver that gave the answer.
    reason
        Why it was chosen, and each move to a more careful route.
    passes
        How many times the data was read.
    accuracy
        The estimated relative error in σ, at the worst component within the numerical rank.
    residual
        The estimated ‖Sv − λv‖ / λ₁, at the worst component.
    constant_columns
        The columns that do not vary, by name or else by position.
    notes
        What was understood about the input, and what was left out.
    """

    solver: str
    reason: str
    passes: int
    accuracy: float
    residual: float
    constant_columns: tuple[str | int, ...] = ()
    notes: tuple[str, ...] = ()
