"""Settings to renderers, models and judges."""

from functools import cached_property

from judge3d.assets.asset import READER_VERSION
from judge3d.core.contracts import Captioner, Embedder, ImageScorer, Judge
from judge3d.core.meter import Meter
from judge3d.core.protocols import PROTOCOLS
from judge3d.core.settings import BY_FORMAT, Settings
from judge3d.io.cache import Cache
from judge3d.judging import load_rubric
from judge3d.judging.captions import Fuser, Grader
from judge3d.judging.view_grids import ViewGrids
from judge3d.models import is_api, is_siglip, make_captioner, make_embedder, make_judge, make_scorer
from judge3d.models.clip import ClipScorer
from judge3d.models.hardware import Hardware
from judge3d.models.lpips import LpipsNetwork
from judge3d.models.openai_judge import OpenAIJudge
from judge3d.pipeline.pictures import Inspector
from judge3d.pipeline.up_axis import VERSION as UPRIGHT_VERSION
from judge3d.pipeline.up_axis import UprightCheck
from judge3d.render.parallel import ParallelRenderer
from judge3d.render.renderer import DirectRenderer


class Toolkit:
    """Makes each part when it is first asked for. None of them loads anything until it is used."""

    def __init__(self, settings: Settings) -> None:
        self.protocol = PROTOCOLS[settings.protocol]
        self.scorer_name = settings.scorer or self.protocol.scorer
        defaults = {"search": settings.search or self.protocol.search, "scorer": self.scorer_name}
        self.settings = settings.model_copy(update=defaults)
        self.cache = Cache(settings.cache)
        self.hardware = Hardware(settings.device, settings.gpu, settings.dtype, self.cache)
        self.direct_renderer = DirectRenderer(self.protocol, settings.renderer)
        self.renderer = ParallelRenderer(self.direct_renderer, lambda: settings.workers or self.hardware.helpers())
        # A method's own axis is a fact about its files, like a manifest's, and is kept with its samples.
        up = settings.up_rules.get("", f"checked/{UPRIGHT_VERSION}" if self.protocol.checks_up else BY_FORMAT)
        level = {} if settings.grid_level is None else {"grid_level": f"{settings.grid_level:g}"}
        self.reader = str(READER_VERSION)
        self.reading = {"reader": self.reader, "up": up, **level}
        self.unchecked_reading = self.reading | {"up": settings.up_rules.get("", BY_FORMAT)}
        self.lpips = LpipsNetwork(self.hardware)

    def usage(self) -> dict[str, int] | None:
        """What was sent to an API so far, if one is in use."""
        made = {
            id(judge): judge for name in ("judge", "vlm") if isinstance(judge := self.__dict__.get(name), OpenAIJudge)
        }
        return Meter.total(judge.meter for judge in made.values()) if made else None

    def sheets(self) -> ViewGrids:
        return ViewGrids(self.direct_renderer, self.reading)

    @cached_property
    def scorer(self) -> ImageScorer:
        return make_scorer(self.scorer_name, self.hardware, self.cache)

    @cached_property
    def embedder(self) -> Embedder:
        if not self.settings.embedder and isinstance(self.scorer, ClipScorer):
            return self.scorer
        if not self.settings.embedder or is_siglip(self.settings.embedder):
            return self._siglip
        return make_embedder(self.settings.embedder, self.hardware, self.cache)

    @cached_property
    def _siglip(self) -> Embedder:
        """It checks the up axis whatever the scorer is, so that every scorer sees an asset the same way up."""
        if is_siglip(self.scorer_name) and isinstance(self.scorer, ClipScorer):
            return self.scorer
        return make_embedder("siglip", self.hardware, self.cache)

    @cached_property
    def captioner(self) -> Captioner:
        return make_captioner(self.settings.captioner, self.hardware, self.cache)

    @cached_property
    def judge(self) -> Judge:
        if self.settings.judge == self.settings.seeing_judge and self.settings.needs_vlm:
            return self.vlm
        return make_judge(self.settings.judge, self.settings, self.hardware, self.cache)

    @cached_property
    def vlm(self) -> Judge:
        return make_judge(self.settings.seeing_judge, self.settings, self.hardware, self.cache, True)

    def inspector(self) -> Inspector:
        background, views = self.protocol.background, self.settings.caption_views
        return Inspector(self.renderer, self.cache, background=background, caption_views=views, reader=self.reader)

    def upright_check(self) -> UprightCheck:
        return UprightCheck(self.renderer, self._siglip, self.cache, READER_VERSION)

    def fuser(self) -> Fuser:
        default = "fuse-captions" if is_api(self.settings.judge) else "fuse-majority"
        return Fuser(self.judge, load_rubric(self.settings.fuse_rubric or default, "fuse"), self.cache)

    def grader(self) -> Grader:
        api = is_api(self.settings.judge)
        rubric = load_rubric(self.settings.grade_rubric or ("grade-recall" if api else "grade-yes-no"), "grade")
        return Grader(self.judge, rubric, self.cache)
