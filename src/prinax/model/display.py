"""The variance table, for a terminal and for a notebook."""

from dataclasses import dataclass

import numpy as np

from prinax._util.arrays import Array
from prinax._util.words import aligned, counted, listing, printable
from prinax.model.info import FitInfo

_HEADER = ("", "std dev", "variance", "share", "cumulative")
_FIRST_ROWS, _LAST_ROWS = 15, 2
_BAR_WIDTH = 24


@dataclass(frozen=True)
class VarianceTable:
    title: str
    deviations: Array
    shares: Array
    info: FitInfo

    def as_text(self, with_notes: bool = True) -> str:
        cells, bars = zip((_HEADER, 0.0), *self._rows(), strict=True)
        lines = [
            f"{line}  {'#' * round(bar * _BAR_WIDTH)}".rstrip()
            for line, bar in zip(aligned(cells), bars, strict=True)
        ]
        return "\n".join([self.title, "", *lines, "", *map(printable, self._footer(with_notes))])

    def as_html(self) -> str:
        from html import escape

        header = "".join(f"<th>{cell}</th>" for cell in _HEADER)
        body = "".join(
            f"<tr><th>{cells[0]}</th>{''.join(f'<td>{cell}</td>' for cell in cells[1:])}"
            f'<td><div style="height:0.8em;width:{8 * bar:.2f}em;background:#0072b2">'
            "</div></td></tr>"
            for cells, bar in self._rows()
        )
        title = escape(self.title).replace("\n", "<br>")
        footer = "<br>".join(map(escape, self._footer()))
        return (
            f"<p><b>{title}</b></p><table><thead><tr>{header}<th></th></tr></thead>"
            f"<tbody>{body}</tbody></table><p>{footer}</p>"
        )

    def _rows(self) -> list[tuple[tuple[str, ...], float]]:
        count, cumulative = len(self.shares), np.cumsum(self.shares)
        rows: list[tuple[tuple[str, ...], float]] = []
        for index in range(count):
            if count > _FIRST_ROWS + _LAST_ROWS + 3 and _FIRST_ROWS <= index < count - _LAST_ROWS:
                if index == _FIRST_ROWS:
                    rows.append((("...", "", "", "", ""), 0))
                continue
            deviation, share = float(self.deviations[index]), self.shares[index]
            numbers = f"{deviation:#.5g}", f"{deviation * deviation:#.5g}"
            cells = (f"PC{index + 1}", *(number.rstrip(".") for number in numbers))
            percentages = f"{share:.2%}", f"{cumulative[index]:.2%}"
            rows.append(((*cells, *percentages), share / self.shares[0]))
        return rows

    def _footer(self, with_notes: bool = True) -> list[str]:
        info, count = self.info, len(self.shares)
        passes = f"{info.passes} pass{'es' * (info.passes != 1)}"
        lines = [
            f"{counted(count, 'component')} keep{'s' * (count == 1)} {self.shares.sum():.2%} "
            "of the variance.",
            f"Solver: {info.solver}, {passes}, relative error about {info.accuracy:.0e}.",
        ]
        if info.constant_columns:
            lines.append(f"Constant columns: {listing(info.constant_columns)}.")
        return [*lines, *info.notes] if with_notes else lines
