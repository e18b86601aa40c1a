"""Each metric by its name, made from a toolkit's parts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from judge3d.core.contracts import Combination, ImageFile, Metric
from judge3d.core.errors import RunError
from judge3d.core.records import Prompt
from judge3d.inputs.references import ReferenceSet
from judge3d.judging import load_rubric
from judge3d.judging.criteria import load_criteria_rubric
from judge3d.metrics.alignment import Alignment
from judge3d.metrics.clip import Clip
from judge3d.metrics.consensus import Consensus
from judge3d.metrics.criteria import Criteria
from judge3d.metrics.diversity import Diversity
from judge3d.metrics.embeddings import Embeddings
from judge3d.metrics.frame_scores import FrameSetup
from judge3d.metrics.geometry import Geometry
from judge3d.metrics.guidance import Guidance
from judge3d.metrics.health import Health
from judge3d.metrics.pairing import Pairing
from judge3d.metrics.quality import Quality
from judge3d.metrics.renders import Images, Lpips
from judge3d.metrics.vqa import Vqa
from judge3d.models import is_api
from judge3d.pipeline.toolkit import Toolkit


@dataclass(frozen=True)
class Material:
    """What metrics compare assets with: all the suite's prompts, reference shapes, and 2D images."""

    prompts: Sequence[str] = ()
    references: ReferenceSet | None = None
    images: Mapping[Prompt, Sequence[ImageFile]] = field(default_factory=dict)


def make_metrics(toolkit: Toolkit, material: Material) -> list[Metric]:
    return [_TABLE[name](toolkit, material) for name in toolkit.settings.measured]


def make_combinations(toolkit: Toolkit, metrics: Sequence[Metric]) -> list[Combination]:
    return [Consensus(metrics)] if Consensus.name in toolkit.settings.metrics else []


def _quality(kit: Toolkit, material: Material) -> Metric:
    settings = kit.settings
    rig = FrameSetup(kit.renderer, kit.scorer, kit.cache, settings.level, settings.fov, settings.batch_size, kit.reader)
    return Quality(rig, adaptive=settings.search == "adaptive", missing=kit.protocol.missing, reading=kit.reading)


def _alignment(kit: Toolkit, material: Material) -> Metric:
    models = kit.renderer, kit.captioner, kit.fuser(), kit.grader()
    views, batch_size = kit.settings.caption_views, kit.settings.batch_size
    return Alignment(*models, kit.cache, views=views, batch_size=batch_size, reading=kit.reading)


def _criteria(kit: Toolkit, material: Material) -> Metric:
    default = "criteria-grades" if is_api(kit.settings.seeing_judge) else "criteria-yes-no"
    rubric = load_criteria_rubric(kit.settings.criteria_rubric or default, "criteria")
    return Criteria(kit.sheets(), kit.vlm, rubric, kit.cache)


def _vqa(kit: Toolkit, material: Material) -> Metric:
    return Vqa(kit.sheets(), kit.vlm, load_rubric(kit.settings.vqa_rubric or "vqa-shows", "vqa"), kit.cache)


def _pairing(kit: Toolkit, material: Material) -> Pairing:
    if material.references is None:
        raise RunError(
            "geometry, images and lpips need references: name them with --references, or in a manifest's column "
            "`reference`."
        )
    return Pairing(
        material.references, kit.settings.normalize, kit.settings.icp, kit.settings.points, kit.settings.seed
    )


def _geometry(kit: Toolkit, material: Material) -> Metric:
    return Geometry(
        _pairing(kit, material),
        kit.cache,
        distances_to=kit.settings.distances_to,
        thresholds=kit.settings.thresholds,
        emd_points=kit.settings.emd_points,
        reading=kit.unchecked_reading,
    )


def _guidance(kit: Toolkit, material: Material) -> Metric:
    if not material.images:
        raise RunError("the metric guidance needs a folder of 2D images, given to `run` as --guidance.")
    return Guidance(material.images, kit.scorer, kit.cache)


def _embeddings(kit: Toolkit) -> Embeddings:
    return Embeddings(kit.renderer, kit.embedder, kit.cache, kit.reading)


_TABLE: dict[str, Callable[[Toolkit, Material], Metric]] = {
    "quality": _quality,
    "alignment": _alignment,
    "criteria": _criteria,
    "vqa": _vqa,
    "geometry": _geometry,
    "images": lambda kit, given: Images(_pairing(kit, given), kit.direct_renderer, kit.cache, kit.unchecked_reading),
    "lpips": lambda kit, given: Lpips(
        _pairing(kit, given), kit.direct_renderer, kit.cache, kit.unchecked_reading, kit.lpips
    ),
    "clip": lambda kit, given: Clip(_embeddings(kit), given.prompts),
    "diversity": lambda kit, given: Diversity(_embeddings(kit), given.references),
    "health": lambda kit, given: Health(kit.cache, kit.unchecked_reading),
    "guidance": _guidance,
}
