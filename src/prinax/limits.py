"""The limits on input. Each stands above what people really bring; docs/limits.md lists them."""

from dataclasses import dataclass

from prinax.errors import InputError


@dataclass(frozen=True)
class Limit:
    most: int
    unit: str

    def check(self, count: int, subject: str, remedy: str) -> None:
        """Refuse `subject`, such as "Line 3", if it has more than the limit allows."""
        if count > self.most:
            raise InputError(
                f"{subject} has {count:,} {self.unit}, and the limit is {self.most:,}. {remedy}"
            )


MDS_POINTS = Limit(100_000, "points")
