"""Every score that a run can report: its metric, its direction, and how it is written."""

import math
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Column:
    """A `headline` stands for its metric where room is short. An `optional` one is left out of a run in which it
    applies to no asset. Without `decimals`, a value gets three significant digits.

    One that `penalises_failures` gives a missing or invalid asset a score of its own. One that is `of_set` depends on
    a method's other samples, so resampling prompts gives it no honest interval. No value lies outside `bounds`.
    """

    metric: str
    higher_is_better: bool = True
    decimals: int | None = 1
    headline: bool = False
    optional: bool = False
    counts: bool = False
    penalises_failures: bool = False
    of_set: bool = False
    bounds: tuple[float, float] = (-math.inf, math.inf)

    def spelled(self, value: float) -> str:
        if self.counts and value == round(value):
            return str(round(value))
        if self.decimals is not None:
            return f"{value:z.{self.decimals}f}"
        if 0 < abs(value) < 1e-4:
            return f"{value:.2e}"
        return f"{value:z.{max(0, 2 - math.floor(math.log10(abs(value) or 100)))}f}"


_POSITIVE, _FRACTION = (0, math.inf), (0, 1)
_DISTANCE, _SHARE = Column("geometry", False, None, bounds=_POSITIVE), Column("geometry", True, 3, bounds=_FRACTION)
_COUNT, _SET = Column("health", False, counts=True, bounds=_POSITIVE), Column("diversity", True, 3, of_set=True)
COLUMNS = {
    "quality": Column("quality", headline=True, penalises_failures=True),
    **{
        name: Column(name, headline=True, penalises_failures=True, bounds=(0, 100))
        for name in ("alignment", "criteria", "vqa", "consensus")
    },
    "chamfer_l1": replace(_DISTANCE, headline=True),
    **dict.fromkeys(("accuracy", "completeness", "chamfer_l2", "accuracy_l2", "completeness_l2"), _DISTANCE),
    **dict.fromkeys(("fscore@", "precision@", "recall@", "fscore_auc"), _SHARE),
    "dcd": Column("geometry", False, None),
    **dict.fromkeys(("density_gap", "emd", "hausdorff"), _DISTANCE),
    "normal_consistency": replace(_SHARE, optional=True),
    "psnr": Column("images", decimals=2, headline=True, bounds=(0, 100)),
    "ssim": Column("images", decimals=3, bounds=(-1, 1)),
    "lpips": Column("lpips", False, 3, headline=True, bounds=_POSITIVE),
    "clip_score": Column("clip", decimals=2, headline=True, penalises_failures=True),
    "r_precision": Column("clip", decimals=3, optional=True, penalises_failures=True, bounds=_FRACTION),
    "view_consistency": Column("clip", decimals=3, optional=True, bounds=(-1, 1)),
    "coverage": replace(_SET, headline=True),
    **dict.fromkeys(("precision", "recall", "density"), _SET),
    "spread": Column("diversity", True, 3, headline=True, optional=True, bounds=(0, 2)),
    "watertight": Column("health", decimals=2, headline=True, counts=True, bounds=_FRACTION),
    **dict.fromkeys(("boundary_edges", "nonmanifold_edges", "miswound_edges", "degenerate_faces"), _COUNT),
    "components": _COUNT,
    "floater_share": Column("health", False, 4, bounds=_FRACTION),
    "guidance": Column("guidance", penalises_failures=True),
}
METRICS = tuple(dict.fromkeys(own.metric for own in COLUMNS.values()))
COLUMNS["average"] = Column("average", headline=True, penalises_failures=True)


def column(name: str) -> Column:
    """`fscore@0.01` is found as `fscore@`. A name that is not listed, such as a rubric's criterion, is in points."""
    return COLUMNS.get("".join(name.partition("@")[:2])) or Column(name, penalises_failures=True)


def columns_of(metric: str) -> tuple[str, ...]:
    return tuple(name for name, own in COLUMNS.items() if own.metric == metric)
