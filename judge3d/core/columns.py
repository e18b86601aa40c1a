"""A column is one number that a metric reports for each sample, such as `chamfer_l1`."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Literal

NOT_NEGATIVE = (0, None)
FRACTION = (0, 1)
PERCENTAGE = (0, 100)


@dataclass(frozen=True)
class Column:
    """Describes one number that a metric reports. Run folders store it, so a report needs no metric's code.

    Attributes:
        name: The name in scores.csv and in tables.
        better: Whether a "higher" or a "lower" value is better.
        title: The name in a sentence, such as "Chamfer-L1 distance". Tables take their headings from it. The default
            is `name`, with spaces for underscores.
        meaning: A sentence or two on how to read a value, which the leaderboard and the report show.
        decimals: How many decimals are shown. The default is three significant digits.
        bounds: The lowest and the highest possible value, where None is no limit. Intervals stay within them.
        headline: Whether the column stands for its metric where there is no room for all.
        counts: Whether values are counts, so that a whole number is shown without decimals.
        optional: Whether the column is left out of a run in which no asset has a value for it.
        penalises_failures: Whether a missing or invalid asset gets a score, usually 0, and is not left out of the mean.
        of_set: Whether a value depends on the method's other samples. Resampling then gives no honest interval.
        biased_by_size: Whether a figure for a set is biased by the set's size, and so compares only at one size.
        ranking_priority: The leaderboard is sorted by the column for which this is highest, or else by the first.
        correlated_with: The name of another column, if this one describes the prompts and not the methods. It is then
            correlated with that column, and methods are not tested against each other on it.
        is_cost: Whether it is what an asset took to make or to store, such as a time or a file's size, and no score.
    """

    name: str
    better: Literal["higher", "lower"]
    _: KW_ONLY
    title: str = ""
    meaning: str = ""
    decimals: int | None = None
    bounds: tuple[float | None, float | None] = (None, None)
    headline: bool = False
    counts: bool = False
    optional: bool = False
    penalises_failures: bool = False
    of_set: bool = False
    biased_by_size: bool = False
    ranking_priority: int = 0
    correlated_with: str | None = None
    is_cost: bool = False

    def __post_init__(self) -> None:
        if self.better not in ("higher", "lower"):
            raise ValueError(f"the column {self.name!r} needs better='higher' or better='lower', not {self.better!r}")
        if self.penalises_failures and not self.higher_is_better:
            raise ValueError(f"the column {self.name!r} cannot penalise a failure with 0, since lower is better")
        if not self.title:
            object.__setattr__(self, "title", self.name.replace("_", " "))

    @property
    def higher_is_better(self) -> bool:
        return self.better == "higher"

    @property
    def sign(self) -> int:
        """The factor that turns a value into one for which higher is better."""
        return 1 if self.higher_is_better else -1

    @property
    def heading(self) -> str:
        """The title above a column in a report or a paper, with an arrow if lower is better."""
        return self._with_arrow(self.title.removeprefix("the "))

    @property
    def short_heading(self) -> str:
        """The heading in the terminal, which is the name that options take."""
        return self._with_arrow(self.name)

    def _with_arrow(self, text: str) -> str:
        return text if self.higher_is_better else f"{text} \u2193"

    def within_bounds(self, value: float) -> float:
        """Return the possible value that is nearest to `value`."""
        lowest, highest = self.bounds
        if lowest is not None and value < lowest:
            return lowest
        if highest is not None and value > highest:
            return highest
        return value

    def format(self, value: float) -> str:
        """Return a value as tables show it."""
        if self.counts and value == round(value):
            return str(round(value))
        if self.decimals is not None:
            return f"{value:z.{self.decimals}f}"
        if value == 0:
            return "0"
        if abs(value) < 1e-4:
            return f"{value:.2e}"
        decimals = max(0, 2 - math.floor(math.log10(abs(value))))
        return f"{value:.{decimals}f}"


def points_column(
    name: str, title: str = "", *, meaning: str = "", headline: bool = True, ranking_priority: int = 0
) -> Column:
    """Return a column of points from 0 to 100, in which a missing or invalid asset gets 0."""
    return Column(
        name,
        "higher",
        title=title,
        meaning=meaning,
        decimals=1,
        bounds=PERCENTAGE,
        headline=headline,
        penalises_failures=True,
        ranking_priority=ranking_priority,
    )
