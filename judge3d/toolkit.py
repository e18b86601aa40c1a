"""Settings to metrics: the one place where adapters meet the metrics that use them."""

from collections.abc import Callable, Sequence
from functools import cached_property

from judge3d.assets.asset import READER_VERSION
from judge3d.cache import Cache
from judge3d.core.contracts import Captioner, Combination, ImageScorer, Judge, Metric
from judge3d.core.meter import Meter
from judge3d.core.settings import BY_FORMAT, Settings
from judge3d.metrics.alignment import Alignment
from judge3d.metrics.captions import Fuser, Grader
from judge3d.metrics.consensus import Consensus
from judge3d.metrics.criteria import Criteria
from judge3d.metrics.frame_scores import Rig
from judge3d.metrics.quality import Quality
from judge3d.metrics.sheets import Sheets
from judge3d.metrics.upright import VERSION as UPRIGHT_VERSION
from judge3d.metrics.upright import UprightCheck
from judge3d.metrics.vqa import Vqa
from judge3d.models import is_api, make_captioner, make_judge, make_scorer
from judge3d.models.hardware import Hardware
from judge3d.models.openai_judge import OpenAIJudge
from judge3d.protocols import PROTOCOLS
from judge3d.render.studio import Studio
from judge3d.render.studios import Studios
from judge3d.rubrics import load_rubric
from judge3d.rubrics.criteria import load_criteria_rubric


class Toolkit:
    """Makes each part when it is first asked for. None of them loads anything until it is used."""

    def __init__(self, settings: Settings) -> None:
        self.protocol = PROTOCOLS[settings.protocol]
        self.settings = settings.model_copy(update={"search": settings.search or self.protocol.search})
        self.cache = Cache(settings.cache)
        self.hardware = Hardware(settings.device, settings.gpu, settings.dtype, self.cache)
        self.studio = Studio(self.protocol, settings.renderer)
        self.renderer = Studios(self.studio, lambda: settings.workers or self.hardware.helpers())
        # A method's own axis is a fact about its files, like a manifest's, and is kept with its samples.
        up = settings.up_rules.get("", f"checked/{UPRIGHT_VERSION}" if self.protocol.checks_up else BY_FORMAT)
        level = {} if settings.grid_level is None else {"grid_level": f"{settings.grid_level:g}"}
        self._reading = {"reader": str(READER_VERSION), "up": up, **level}

    @property
    def metric_names(self) -> list[str]:
        """Those that are measured: a combination stands for its inputs."""
        names = (Consensus.inputs if name == Consensus.name else [name] for name in self.settings.metrics)
        return list(dict.fromkeys(name for own in names for name in own))

    @property
    def needs_vlm(self) -> bool:
        return bool({"criteria", "vqa"} & set(self.metric_names))

    def metrics(self) -> list[Metric]:
        table: dict[str, Callable[[], Metric]] = {
            "quality": self._quality,
            "alignment": self._alignment,
            "criteria": self._criteria,
            "vqa": self._vqa,
        }
        return [table[name]() for name in self.metric_names]

    def combinations(self, metrics: Sequence[Metric]) -> list[Combination]:
        return [Consensus(metrics)] if Consensus.name in self.settings.metrics else []

    def usage(self) -> dict[str, int] | None:
        """What was sent to an API so far, if one is in use."""
        made = {
            id(judge): judge for name in ("judge", "vlm") if isinstance(judge := self.__dict__.get(name), OpenAIJudge)
        }
        return Meter.total(judge.meter for judge in made.values()) if made else None

    def sheets(self) -> Sheets:
        return Sheets(self.studio, self._reading)

    @cached_property
    def scorer(self) -> ImageScorer:
        return make_scorer(self.settings.scorer, self.hardware, self.cache)

    @cached_property
    def captioner(self) -> Captioner:
        return make_captioner(self.settings.captioner, self.hardware, self.cache)

    @cached_property
    def judge(self) -> Judge:
        if self.settings.judge == self.settings.seeing_judge and self.needs_vlm:
            return self.vlm
        return make_judge(self.settings.judge, self.settings, self.hardware, self.cache)

    @cached_property
    def vlm(self) -> Judge:
        return make_judge(self.settings.seeing_judge, self.settings, self.hardware, self.cache, True)

    def upright_check(self) -> UprightCheck:
        return UprightCheck(self.renderer, self.scorer, self.cache, READER_VERSION)

    def fuser(self) -> Fuser:
        default = "fuse-captions" if is_api(self.settings.judge) else "fuse-majority"
        return Fuser(self.judge, load_rubric(self.settings.fuse_rubric or default, "fuse"), self.cache)

    def grader(self) -> Grader:
        api = is_api(self.settings.judge)
        rubric = load_rubric(self.settings.grade_rubric or ("grade-recall" if api else "grade-yes-no"), "grade")
        return Grader(self.judge, rubric, self.cache)

    def _quality(self) -> Metric:
        settings = self.settings
        rig = Rig(
            self.renderer,
            self.scorer,
            self.cache,
            settings.level,
            settings.fov,
            settings.batch_size,
            str(READER_VERSION),
        )
        return Quality(
            rig, adaptive=settings.search == "adaptive", missing=self.protocol.missing, reading=self._reading
        )

    def _alignment(self) -> Metric:
        return Alignment(
            self.renderer,
            self.captioner,
            self.fuser(),
            self.grader(),
            self.cache,
            views=self.settings.caption_views,
            batch_size=self.settings.batch_size,
            reading=self._reading,
        )

    def _criteria(self) -> Metric:
        default = "criteria-grades" if is_api(self.settings.seeing_judge) else "criteria-yes-no"
        rubric = load_criteria_rubric(self.settings.criteria_rubric or default, "criteria")
        return Criteria(self.sheets(), self.vlm, rubric, self.cache)

    def _vqa(self) -> Metric:
        return Vqa(self.sheets(), self.vlm, load_rubric(self.settings.vqa_rubric or "vqa-shows", "vqa"), self.cache)
