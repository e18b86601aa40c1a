"""The names that `--metrics` and the model options take: judge3d's own, and those that installed packages register.

A name stands for a `module:attribute` string, which is imported only when a run uses the name. That keeps `--help`
quick, and lets a broken plug-in stop only the runs that ask for it.
"""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from judge3d.core.errors import RunError, blamed_on

METRICS_GROUP = "judge3d.metrics"
MODELS_GROUP = "judge3d.models"


@dataclass(frozen=True)
class Entry:
    """Says where a named metric or model is defined.

    Attributes:
        name: The name that users type.
        target: The class or object, as `module:attribute`.
        help: What `--help` says about it.
        package: The installed package that registered it. It is None for judge3d's own.
        implied_by: A setting whose use adds this metric to a run.
    """

    name: str
    target: str
    help: str
    package: str | None = None
    implied_by: str | None = None

    @property
    def label(self) -> str:
        return f"the plug-in {self.name!r} ({self.target}, from the package {self.package})"

    def load(self) -> Any:
        """Import the target. Raise RunError, naming the plug-in, if that fails."""
        if self.package is None:
            return resolve_name(self.target)
        with blamed_on(f"importing {self.label}"):
            return resolve_name(self.target)


def _metric(name: str, target: str, help: str, implied_by: str | None = None) -> Entry:
    return Entry(name, f"judge3d.metrics.{target}", help, implied_by=implied_by)


BUILT_IN_METRICS = {
    entry.name: entry
    for entry in (
        _metric("overall", "surround.scores:Overall", "One score that combines shape, appearance and match."),
        _metric("shape", "surround.scores:Shape", "Whether the surface is well formed. It needs no prompt."),
        _metric("appearance", "surround.scores:Appearance", "Whether it looks clean all round. It needs no prompt."),
        _metric("match", "surround.scores:Match", "Whether the views show the prompt's text, or are like its picture."),
        _metric("clay_match", "picture_match.scores:ClayMatch", "How closely the bare shape resembles the picture."),
        _metric("edit", "edits.metric:Edit", "Whether a source asset was changed as asked, and otherwise kept."),
        _metric("quality", "quality:Quality", "How well the best region of views fits the prompt, as in T3Bench."),
        _metric("alignment", "alignment:Alignment", "How well captions of the views cover the prompt, as in T3Bench."),
        _metric("criteria", "criteria:Criteria", "A vision judge's grades of the shape, the texture and more."),
        _metric("vqa", "vqa:Vqa", "A vision judge's probability that the views show the prompt."),
        _metric("consensus", "consensus:Consensus", "The mean of quality, vqa and alignment."),
        _metric("geometry", "geometry:Geometry", "Distances to a reference shape: Chamfer, F-score, EMD and more."),
        _metric("volume_iou", "volume:VolumeIou", "How much of their volume the asset and its reference share."),
        _metric("images", "renders:Images", "PSNR and SSIM between renders of the asset and of its reference."),
        _metric("lpips", "renders:Lpips", "The perceptual distance between those same renders."),
        _metric("clip", "clip:Clip", "The CLIP score and R-precision of the views, and how alike the views are."),
        _metric("diversity", "diversity:Diversity", "How varied the samples are, and how they cover the references."),
        _metric(
            "distances",
            "distances.metric:Distances",
            "The Frechet and kernel distance from a method's renders to a real set.",
            implied_by="real_pictures",
        ),
        _metric("health", "health:Health", "Counts of a mesh's holes, bad edges and loose pieces. It needs no model."),
        _metric("physics", "physics.metric:Physics", "Whether a mesh stands, and can be grasped.", implied_by="export"),
        _metric("navigation", "navigation.metric:Navigation", "Whether an agent can find its way about a scene."),
        _metric("cost", "cost:Costs", "Faces and file sizes, with any stated generation time and peak memory."),
        _metric("guidance", "guidance:Guidance", "The scores of the 2D images in --guidance.", implied_by="guidance"),
    )
}


def plug_ins(group: str) -> list[Entry]:
    """Return what the installed packages register in an entry-point group, without importing any of it."""
    from importlib.metadata import entry_points  # only here, because importing it slows every command's start

    entries = []
    for point in entry_points(group=group):
        package = point.dist.name if point.dist else "unknown"
        target = point.value.partition("[")[0].replace(" ", "")
        entries.append(Entry(point.name.lower(), target, f"A plug-in from the package {package}.", package))
    return entries


def find_plug_in(group: str, name: str) -> Entry | None:
    """Return the plug-in with this name, if there is one. Raise RunError if several packages claim the name."""
    matches = [entry for entry in plug_ins(group) if entry.name == name.lower()]
    if len(matches) > 1:
        packages = " and ".join(sorted(str(entry.package) for entry in matches))
        raise RunError(f"the packages {packages} each register the name {name!r}. Uninstall all but one of them.")
    return matches[0] if matches else None


def find_metric(name: str) -> Entry | None:
    """Return the metric with this name. No plug-in can replace one of judge3d's own."""
    return BUILT_IN_METRICS.get(name) or find_plug_in(METRICS_GROUP, name)


def all_metrics() -> list[Entry]:
    """Return judge3d's own metrics, and then the plug-ins."""
    others = [entry for entry in plug_ins(METRICS_GROUP) if entry.name not in BUILT_IN_METRICS]
    return [*BUILT_IN_METRICS.values(), *others]


def built_in_metric_with_column(column: str) -> Entry | None:
    """Return the metric of judge3d's own that reports a column, such as `geometry` for `fscore@0.01`."""
    return next((entry for entry in BUILT_IN_METRICS.values() if entry.load().column_named(column)), None)
