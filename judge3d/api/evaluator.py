"""Scoring one asset at a time, from a file or from memory."""

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NotRequired, Self, TypeAlias, TypedDict, cast

from judge3d.assets.memory import require_asset_object
from judge3d.core.contracts import Progress, no_progress
from judge3d.core.errors import RunError
from judge3d.core.records import GENERATOR_FAILURES, Orientation, Prompt, Sample
from judge3d.core.settings import Settings
from judge3d.core.text import one_line, text_key
from judge3d.metrics.base import Metric
from judge3d.metrics.selection import default_metrics
from judge3d.pipeline.job import Job, refuse_prompt_readers, scoring_job
from judge3d.pipeline.loading import Case
from judge3d.pipeline.recording import Evaluation
from judge3d.pipeline.run import Task, run
from judge3d.pipeline.toolkit import Toolkit
from judge3d.results.folder import row_json
from judge3d.results.records import metrics_to_json, signatures_of

if TYPE_CHECKING:
    from PIL.Image import Image
    from trimesh import PointCloud, Scene, Trimesh

AssetLike: TypeAlias = "str | os.PathLike[str] | Trimesh | PointCloud | Scene | Image | Sequence[Image]"


class ScoreResult(TypedDict):
    """What `score` returns. `scores`, `signatures` and `details` each have an item for every column."""

    scores: dict[str, float | None]
    signatures: dict[str, str]
    details: dict[str, dict[str, Any]]
    metrics: list[dict[str, Any]]
    representation: str | None
    grid_level: NotRequired[float]
    declared_up: NotRequired[str]
    orientation: Orientation | None
    usage: dict[str, int] | None


def score(
    asset: AssetLike,
    prompt: str | None = None,
    *,
    reference: "AssetLike | None" = None,
    progress: Progress = no_progress,
    **settings: Any,
) -> ScoreResult:
    """Score one asset against its prompt, as `judge3d score` does. To score several, an Evaluator is much faster.

    Args:
        asset: The path of a 3D file, a picture or a folder of views; a trimesh mesh, point cloud or scene; or one or
            several PIL images, which count as pre-rendered views.
        prompt: The text from which the asset was generated. Without it, the default metrics are those that need none.
        reference: The true shape, in any of the same forms, for metrics such as geometry.
        progress: Is called with each task's title and size, and returns a function that is told of each step.
        **settings: Any option of `judge3d score --help`, with underscores for hyphens, such as `metrics="quality"`.
            A model or a metric may also be given as an object; see docs/extending.md.

    Returns:
        The `scores` and `signatures` by column, and in `details` each score's status, flags and evidence. A score
        that could not be computed, or that is not meant for this kind of asset, is None, and `details` has its
            `status` and `reason`.

    Raises:
        RunError: The asset is missing or broken, or a setting or the machine's set-up is wrong.

    Example:
        >>> result = judge3d.score("teapot.glb", "A red teapot", metrics="quality")
        >>> quality = result["scores"]["quality"]
    """
    toolkit = Toolkit(Settings.parse(settings), has_prompts=prompt is not None)
    return run(_ScoreTask(toolkit, toolkit.metrics, asset, prompt, reference), progress)


class Evaluator:
    """Scores one asset after another with the same settings, and keeps its models loaded between them.

    Each model is loaded when it is first needed, and stays until `close` or the end of a `with` block. Calls from
    several threads take turns.

    Args:
        **settings: The same as for `judge3d.score`.

    Raises:
        RunError: A setting is wrong, or a metric or a model is unknown.

    Example:
        >>> with judge3d.Evaluator(metrics="quality", up="z") as evaluator:
        ...     for mesh in meshes:
        ...         reward = evaluator.score(mesh, "A red teapot")["scores"]["quality"]
    """

    def __init__(self, **settings: Any) -> None:
        # One asset gains nothing from helper processes, which would have to be started again for every call.
        parsed = Settings.parse(settings | {"workers": settings.get("workers") or 1})
        self._toolkit = Toolkit(parsed, keep_loaded=True)
        self._has_default_metrics = parsed.metrics is None
        self._turn = threading.Lock()
        # This loads nothing, and reports a wrong name here, and not in the middle of a training loop.
        for role in self._toolkit.roles:
            getattr(self._toolkit, role)

    def score(
        self,
        asset: AssetLike,
        prompt: str | None = None,
        *,
        reference: "AssetLike | None" = None,
        progress: Progress = no_progress,
    ) -> ScoreResult:
        """Score one asset. The arguments, the result and the errors are those of `judge3d.score`."""
        metrics = self._toolkit.metrics
        if prompt is None and self._has_default_metrics:
            defaults = default_metrics(self._toolkit.protocol, has_prompts=False)
            metrics = [metric for metric in metrics if metric.name in defaults]
        with self._turn:
            return run(_ScoreTask(self._toolkit, metrics, asset, prompt, reference), progress)

    def close(self) -> None:
        """Free the models' memory. A later call of `score` loads them again."""
        with self._turn:
            self._toolkit.release_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


@dataclass
class _ScoreTask(Task[ScoreResult]):
    toolkit: Toolkit
    metrics: Sequence[Metric]
    asset: AssetLike
    prompt: str | None
    reference: "AssetLike | None"

    def set_up(self) -> Job:
        prompt = self._checked_prompt()
        sample = _sample_of(self.asset, prompt, "asset")
        references = []
        if self.reference is not None and self.reference != "":
            reference = _sample_of(self.reference, prompt, "reference")
            if reference.path:
                sample = replace(sample, reference=reference.path)
            else:
                references.append(reference)
        self.toolkit.forget_usage()
        job = scoring_job(self.toolkit, [sample], [prompt], references, self.metrics)
        return replace(job, reports_inapplicable=True)

    def _checked_prompt(self) -> Prompt:
        if not isinstance(self.prompt, str | None):
            raise RunError(f"the prompt must be text, and it is {self.prompt!r:.80}.")
        if not text_key(self.prompt or ""):
            refuse_prompt_readers(self.metrics, "the prompt is empty", "Give it after the asset")
        return Prompt(one_line(self.prompt or ""))

    def check_loaded(self, cases: Sequence[Case]) -> None:
        (case,) = cases
        if case.status in GENERATOR_FAILURES:  # such an asset has a score only as a penalty within a method's mean
            raise RunError(f"cannot score {case.sample.path or 'this asset'}: {case.reason}.")

    def write(self, evaluation: Evaluation) -> ScoreResult:
        evaluation.warn_of_faults()
        (record,) = evaluation.samples
        result = {
            "scores": {name: row.score for name, row in record.rows.items()},
            "signatures": signatures_of(evaluation.metrics),
            "details": {name: row_json(row) for name, row in record.rows.items()},
            "metrics": metrics_to_json(evaluation.metrics),
            "representation": None,
            **record.facts,
            "orientation": next(iter(evaluation.orientations), None),
            "usage": self.toolkit.usage(),
        }
        return cast(ScoreResult, result)


def _sample_of(asset: AssetLike, prompt: Prompt, role: str) -> Sample:
    if isinstance(asset, str | os.PathLike):
        return Sample("", prompt, path=Path(asset).expanduser())
    require_asset_object(asset, role)
    return Sample("", prompt, in_memory=asset)
