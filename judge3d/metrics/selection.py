"""Turning the user's choice of metrics, by name or as objects, into the list that a run computes."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from judge3d.core import registry
from judge3d.core.columns import Column
from judge3d.core.errors import RunError, blamed_on, unknown
from judge3d.core.model_choices import name_of
from judge3d.core.notices import warn_of
from judge3d.core.protocols import RenderProtocol
from judge3d.core.records import PromptKind, Sample
from judge3d.core.settings import Settings
from judge3d.core.signatures import Signature
from judge3d.metrics.average import AVERAGE
from judge3d.metrics.base import Metric, Needs
from judge3d.metrics.cost import Costs
from judge3d.metrics.per_asset import PerAssetMetric

# A column's name becomes part of a file's name, such as paper/volume.svg.
_VALID_NAME = re.compile(r"[a-z][a-z0-9_@.-]{0,63}")
_RESERVED_COLUMNS = (AVERAGE.name, "radar")
_EDIT_METRICS = ("edit", "shape", "appearance")


def default_metrics(protocol: RenderProtocol, kind: PromptKind) -> tuple[str, ...]:
    """Return the metrics of a run that names none: those of the protocol that need no text, if the prompts have none.

    Pictures get those metrics even where they come with text.
    """
    if kind == "text":
        return protocol.metrics
    return tuple(names_without_text(protocol.metrics, kind)) or protocol.metrics


def with_edit_defaults(settings: Settings) -> Settings:
    """Return the settings for assets that have sources. None of their default metrics reads a description."""
    if settings.preset:  # It names its own metrics.
        return settings
    return settings.model_copy(update={"metrics": settings.metrics or _EDIT_METRICS})


def names_without_text(names: Iterable[str], kind: PromptKind) -> list[str]:
    """Return those of judge3d's own metrics that can score prompts of this kind when they have no text."""
    picture = kind == "pictures"
    return [name for name in names if built_in_class(name, kind).needs.are_met_by(text=False, picture=picture)]


def choose_metrics(settings: Settings, kind: PromptKind = "text") -> list[Metric]:
    """Return the metrics of a run, each after those that it needs. Metrics that only combine others come last."""
    implied = [
        entry.name
        for entry in registry.BUILT_IN_METRICS.values()
        if entry.implied_by and getattr(settings, entry.implied_by)
    ]
    chosen: dict[str, Metric] = {}
    started: set[str] = set()

    def add(choice: object) -> None:
        if isinstance(choice, str) and choice in started:
            return
        if isinstance(choice, str):
            metric = _by_name(choice, kind)
        else:
            metric = _from_outside(choice, f"the metric {name_of(choice)}")
        if metric.name in started:
            raise RunError(f"two of the metrics are named {metric.name!r}. Give each a name of its own.")
        started.add(metric.name)
        for name in metric.needs.metrics:
            add(name)
        chosen[metric.name] = metric

    for choice in (*(settings.metrics or ()), *implied):
        add(choice)
    return sorted(chosen.values(), key=lambda metric: metric.combines)


def with_cost_metric(metrics: Sequence[Metric], samples: Sequence[Sample]) -> list[Metric]:
    """Return a run's metrics, and after them the one for costs if any sample states a cost."""
    if any(isinstance(metric, Costs) for metric in metrics) or not any(sample.cost.is_stated for sample in samples):
        return list(metrics)
    # Nobody asked for this metric, so it gives way to one of the user's own.
    taken = [metric.name for metric in metrics if metric.name == Costs.name]
    taken += [column.name for metric in metrics for column in metric.columns if Costs.column_named(column.name)]
    warn_of("The stated costs are left out, since a metric of yours takes a name that they need", taken)
    return list(metrics) if taken else [*metrics, Costs()]


@cache
def built_in_class(name: str, kind: PromptKind = "text") -> type[Metric]:
    """Return the class of one of judge3d's own metrics. Any other name gives the base class, which adds nothing.

    Reports use this, so that reading a run folder never imports a plug-in.
    """
    entry = registry.BUILT_IN_METRICS.get(name)
    metric_class: type[Metric] = entry.load() if entry else Metric
    return metric_class.for_pictures() if kind == "pictures" else metric_class


def class_behind(signature: Signature) -> type[Metric]:
    """Return the class, among judge3d's own, that made the scores with this signature."""
    return built_in_class(signature.metric, "pictures" if "prompts" in signature else "text")


def built_in_column(name: str) -> Column | None:
    """Return the column of this name that one of judge3d's own metrics reports, if there is one."""
    entry = registry.built_in_metric_with_column(name)
    return built_in_class(entry.name).column_named(name) if entry else None


def refuse_shared_columns(metrics: Sequence[Metric]) -> None:
    """Raise RunError if two metrics report a column of the same name."""
    reporters: dict[str, Metric] = {}
    for metric in metrics:
        for column in metric.columns:
            if column.name in reporters:
                raise RunError(
                    f"the column {column.name!r} is declared by the metric {reporters[column.name].name}, and again by "
                    f"{metric.name}. Rename one of the two."
                )
            reporters[column.name] = metric


def _by_name(name: str, kind: PromptKind) -> Metric:
    entry = registry.find_metric(name)
    if entry is None:
        raise RunError(unknown("metric", name, [known.name for known in registry.all_metrics()]))
    if entry.package is None:
        return built_in_class(name, kind)()
    metric = _from_outside(entry.load(), entry.label)
    if metric.name != name:
        raise RunError(f"{entry.label} has the name {metric.name!r}. It must be the same as in the entry point.")
    return metric


def _from_outside(choice: object, label: str) -> Metric:
    """Return a user's metric, which may be given as its class, after checking what it declares."""
    if isinstance(choice, type):
        with blamed_on(f"creating {label}"):
            choice = choice()
    if not isinstance(choice, PerAssetMetric):
        raise RunError(f"{label} is not a metric. It must be a subclass of judge3d.plugins.PerAssetMetric.")
    _check_declarations(choice, label)
    return choice


def _check_declarations(metric: Metric, label: str) -> None:
    rule = "lower-case letters, digits and underscores, and start with a letter"
    name = getattr(metric, "name", None)
    if not isinstance(name, str) or not _VALID_NAME.fullmatch(name):
        raise RunError(f"{label} needs a `name`, which must be made of {rule}.")
    if name in registry.BUILT_IN_METRICS or name == AVERAGE.name:
        raise RunError(f"{label} has the name of judge3d's own metric {name!r}. Give it another name.")
    columns = getattr(metric, "columns", None)
    if not isinstance(columns, list | tuple) or not columns or not all(isinstance(item, Column) for item in columns):
        raise RunError(f"{label} needs `columns`, which is a list such as [Column({name!r}, better='higher')].")
    for column in columns:
        if not _VALID_NAME.fullmatch(column.name):
            raise RunError(f"{label} has a column named {column.name!r}. A name must be made of {rule}.")
        if column.name in _RESERVED_COLUMNS:
            raise RunError(f"{label} has a column named {column.name!r}, which the report uses itself. Rename it.")
        lowest = column.bounds[0]
        if column.penalises_failures and (lowest is None or lowest < 0):
            raise RunError(
                f"{label} gives a failure 0 in {column.name}, which is a penalty only if `bounds` start at 0."
            )
    if not isinstance(metric.needs, Needs):
        raise RunError(f"the `needs` of {label} must be made with judge3d.plugins.Needs.")
    if metric.needs.models or metric.needs.metrics or metric.needs.reference_set or metric.needs.source:
        raise RunError(
            f"{label} may declare only colour, upright, prompt, picture, views and references in its `needs`."
        )
