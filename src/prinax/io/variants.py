"""What is known of the columns of genotypes, besides their names."""

from dataclasses import dataclass

import numpy as np

from prinax._util.arrays import Array

#: The sex chromosomes and the mitochondrion, by name and by PLINK's numbers for humans.
_NOT_AUTOSOMES = ("X", "Y", "XY", "M", "MT", "PAR1", "PAR2", "W", "Z")
_HUMAN_NUMBERS = ("23", "24", "25", "26")


@dataclass(frozen=True, eq=False)
class Variants:
    chromosomes: Array
    positions: Array
    #: A row for each variant: the allele that is counted, and the other.
    alleles: Array

    def take(self, columns: Array) -> Variants:
        return Variants(self.chromosomes[columns], self.positions[columns], self.alleles[columns])

    @property
    def is_autosomal(self) -> Array:
        """Numbers beyond 26 tell of another species, in which 23 to 26 are autosomes too."""
        names = self._plain_chromosomes
        is_human = not any(
            name.isdecimal() and int(name) > 26 for name in np.unique(names).tolist()
        )
        return ~np.isin(names, _NOT_AUTOSOMES + _HUMAN_NUMBERS * is_human)

    @property
    def places(self) -> Array:
        """Names such as 1:3000000:C:T, which do not depend on the alleles' order."""
        first, second = np.sort(self.alleles, axis=1).T
        return np.asarray(
            self._plain_chromosomes + ":" + self.positions + ":" + first + ":" + second
        )

    @property
    def _plain_chromosomes(self) -> Array:
        return np.asarray(np.strings.replace(np.strings.upper(self.chromosomes), "CHR", ""))
