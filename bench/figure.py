"""A measurement, with its baseline from the same run and its target."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str
    at_most: float | None = None  # the target
    baseline: str = ""  # what it stands beside, with that figure

    @property
    def missed(self) -> bool:
        return self.at_most is not None and self.value > self.at_most

    def __str__(self) -> str:
        verdict = "MISSED" if self.missed else "met"
        target = "" if self.at_most is None else f"{verdict} (at most {self.at_most:g})"
        return f"{self.name:<52}{self.value:>9.2f} {self.unit:<6}{target:<24}{self.baseline}"
