"""How many components to keep: a count, a share of the variance, or a rule."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, get_args

from prinax.errors import InputError
from prinax.messages import option
from prinax.options import Rule

RULES: tuple[str, ...] = get_args(Rule)
_ALIASES = {"minka": "mle", "cross-validation": "cv", "parallel-analysis": "parallel"}


@dataclass(frozen=True)
class ComponentChoice:
    """How many components to keep: exactly one field is set, or none for all of them."""

    count: int | None = None
    share: float | None = None
    rule: str | None = None

    @property
    def is_partial_share(self) -> bool:
        return self.share is not None and self.share < 1


def parse_components(n_components: Any) -> ComponentChoice:
    if n_components is None:
        return ComponentChoice()
    if isinstance(n_components, str):
        rule = n_components.lower().replace("_", "-")
        if (rule := _ALIASES.get(rule, rule)) in RULES:
            return ComponentChoice(rule=rule)
    elif isinstance(n_components, int | Integral):
        if int(n_components) >= 1 and not isinstance(n_components, bool):
            return ComponentChoice(count=int(n_components))
    elif isinstance(n_components, Real) and 0 < float(n_components) <= 1:
        return ComponentChoice(share=float(n_components))
    raise InputError(
        option(n_components=n_components)
        + " is impossible. Give a whole number from 1, a share of the variance above 0 and up to "
        f"1.0, None for all, or one of {', '.join(RULES)}."
    )
