"""The renderer, the models and the metrics that a set of settings stands for."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from judge3d.assets.asset import READER_VERSION
from judge3d.core.arguments import ALL_METHODS, BY_FORMAT
from judge3d.core.contracts import Captioner, Embedder, ImageEmbedder, ImageScorer, Judge, Tool
from judge3d.core.digests import Fingerprint
from judge3d.core.meter import Meter
from judge3d.core.model_choices import ModelChoice, is_api, name_of
from judge3d.core.protocols import BACKGROUNDS, PROTOCOLS, look_fields
from judge3d.core.records import PromptKind
from judge3d.core.settings import Settings
from judge3d.inputs.presets import load_preset
from judge3d.io.cache import Cache
from judge3d.judging import load_rubric
from judge3d.judging.captions import Fuser, Grader
from judge3d.metrics.base import Metric, Role
from judge3d.metrics.selection import choose_metrics, default_metrics
from judge3d.models.choosing import Models, is_siglip
from judge3d.models.clip import ClipScorer
from judge3d.models.hardware import Hardware
from judge3d.models.lpips import LpipsNetwork
from judge3d.models.openai_judge import OpenAIJudge
from judge3d.models.outside import OutsideModel
from judge3d.pipeline import picture_up, up_axis
from judge3d.render.parallel import ParallelRenderer
from judge3d.render.renderer import DirectRenderer
from judge3d.simulation.simulator import MujocoSimulator


class Toolkit:
    """Makes each part when it is first asked for, and decides when models are loaded and freed.

    Metrics see it as `Tools`, which documents its parts. No part loads anything before it is used.

    Args:
        keep_loaded: Whether a model stays in memory after its pass, for a caller who will score again.
        prompts: The kind of the run's prompts, on which its default metrics depend.
    """

    def __init__(self, settings: Settings, *, keep_loaded: bool = False, prompts: PromptKind = "text") -> None:
        self.preset = load_preset(settings.preset) if settings.preset else None
        if self.preset:
            settings = self.preset.beneath(settings)
        self.protocol = PROTOCOLS[settings.protocol]
        self.prompts = prompts
        self._given_settings = settings
        self.settings = self._settings_for(prompts)
        self.cache = Cache(settings.cache)
        self.reader = str(READER_VERSION)
        self.hardware = Hardware(settings.device, settings.gpu, settings.dtype, self.cache)
        self.direct_renderer = DirectRenderer(self.protocol, settings.renderer, self.hardware.named_gpu)
        self.renderer = ParallelRenderer(self.direct_renderer, settings.workers, lambda: self.hardware.device)
        self.pair_renderer = self.direct_renderer
        if settings.background:
            on_background = replace(self.protocol, background=BACKGROUNDS[settings.background])
            self.pair_renderer = DirectRenderer(on_background, settings.renderer, self.hardware.named_gpu)
        self.lpips = LpipsNetwork(settings.lpips_network, self.hardware)
        self.simulator = MujocoSimulator()
        self._models = Models(settings, self.hardware, self.cache)
        self._scorer_choice = self.protocol.scorer if settings.scorer is None else settings.scorer
        self._keep_loaded = keep_loaded
        self._preflighted: list[Tool] = []
        self._api_judges: list[OpenAIJudge] = []

    @cached_property
    def metrics(self) -> list[Metric]:
        return self.metrics_for(self.prompts)

    def metrics_for(self, prompts: PromptKind) -> list[Metric]:
        """Return new objects for the metrics that score prompts of one kind."""
        return choose_metrics(self._settings_for(prompts), prompts)

    def _settings_for(self, prompts: PromptKind) -> Settings:
        metrics = self._given_settings.metrics or default_metrics(self.protocol, prompts)
        return self._given_settings.model_copy(update={"metrics": metrics})

    @property
    def roles(self) -> list[Role]:
        """The roles of the models that the metrics use."""
        return list(dict.fromkeys(role for metric in self.metrics for role in metric.needs.models))

    @property
    def unchecked_reading(self) -> Fingerprint:
        # An axis for one method is a fact about its files, like a manifest's, and is kept with its samples.
        reading = {"reader": self.reader, "up": self.settings.up_rules.get(ALL_METHODS, BY_FORMAT)}
        if self.settings.grid_level is not None:
            reading["grid_level"] = f"{self.settings.grid_level:g}"
        return reading

    @property
    def reading(self) -> Fingerprint:
        if ALL_METHODS in self.settings.up_rules or not self.protocol.checks_up:
            return self.unchecked_reading
        reading = {**self.unchecked_reading, "up": f"checked/{up_axis.VERSION}"}
        if self.prompts == "pictures":
            model = self.picture_model.fingerprint
            names = [str(model[key]) for key in ("model", "fingerprint") if key in model]
            reading["up_pictures"] = "/".join([str(picture_up.VERSION), *names])
            if "cache" in model:
                reading["cache"] = model["cache"]
        if not is_siglip(self.settings.up_model):
            model = self.up_model.fingerprint
            reading["up_model"] = model["model"]
            reading |= {key: model[key] for key in ("fingerprint", "cache") if key in model}
        return reading

    @property
    def frames(self) -> Fingerprint:
        return {**self.renderer.fingerprint, **look_fields(self.settings.look)}

    @property
    def drawing(self) -> Fingerprint:
        return {**self.frames, **self.reading}

    @property
    def scorer_name(self) -> str:
        return name_of(self._scorer_choice)

    @cached_property
    def scorer(self) -> ImageScorer:
        return self._models.scorer(self._scorer_choice)

    @property
    def searches_adaptively(self) -> bool:
        if self.settings.search:
            return self.settings.search == "adaptive"
        # The search stops at a precision in points, so on a scale that is not known it could stop far too soon.
        if "scorer" in self.roles and not self.scorer.states_scale:
            return False
        return self.protocol.search == "adaptive"

    @property
    def caption_views(self) -> int:
        return self.settings.caption_views or self.protocol.caption_views

    @cached_property
    def embedder(self) -> Embedder:
        if self.settings.embedder is not None:
            return self._embedder_for(self.settings.embedder)
        scorer = self.scorer
        if isinstance(scorer, ClipScorer) or (isinstance(scorer, OutsideModel) and scorer.has_role("embedder")):
            return scorer
        return self._siglip

    @cached_property
    def up_model(self) -> Embedder:
        """The model that checks the up axis. It is set apart from the scorer, so that all scorers see the same pose."""
        return self._embedder_for(self.settings.up_model)

    @cached_property
    def head_model(self) -> Embedder:
        return self._embedder_for(self.settings.head_model)

    @cached_property
    def picture_model(self) -> ImageEmbedder:
        given = (self.settings.picture_model, self.settings.embedder, "dinov2")
        choice = next(choice for choice in given if choice is not None)
        return self._siglip if is_siglip(choice) else self._models.picture_model(choice)

    def _embedder_for(self, choice: ModelChoice) -> Embedder:
        return self._siglip if is_siglip(choice) else self._models.embedder(choice)

    @cached_property
    def _siglip(self) -> Embedder:
        if is_siglip(self._scorer_choice) and isinstance(self.scorer, ClipScorer):
            return self.scorer
        return self._models.embedder("siglip")

    @cached_property
    def captioner(self) -> Captioner:
        return self._models.captioner(self.settings.captioner)

    @cached_property
    def judge(self) -> Judge:
        if self.settings.judge == self.settings.vision_judge and "vlm" in self.roles:
            return self.vlm
        return self._judge_for(self.settings.judge, sees=False)

    @cached_property
    def vlm(self) -> Judge:
        return self._judge_for(self.settings.vision_judge, sees=True)

    def _judge_for(self, choice: ModelChoice, *, sees: bool) -> Judge:
        judge = self._models.judge(choice, sees=sees)
        if isinstance(judge, OpenAIJudge):
            self._api_judges.append(judge)
        return judge

    def fuser(self) -> Fuser:
        default = "fuse-captions" if is_api(self.settings.judge) else "fuse-majority"
        return Fuser(self.judge, load_rubric(self.settings.fuse_rubric or default, "fuse"), self.cache)

    def grader(self) -> Grader:
        default = "grade-recall" if is_api(self.settings.judge) else "grade-yes-no"
        return Grader(self.judge, load_rubric(self.settings.grade_rubric or default, "grade"), self.cache)

    def upright_check(self) -> up_axis.UprightCheck:
        return up_axis.UprightCheck(self.renderer, self.up_model, self.cache, READER_VERSION)

    def recorded_settings(self) -> dict[str, object]:
        """Return the settings as a run folder records them, with the defaults that the protocol decided filled in."""
        search = "adaptive" if self.searches_adaptively else "exhaustive"
        decided = {"scorer": self.scorer_name, "search": search, "caption_views": self.caption_views}
        return self.settings.model_dump(mode="json") | decided

    def usage(self) -> dict[str, int] | None:
        """Return the requests and tokens that were sent to an API so far, or None if no API is in use."""
        return Meter.total(judge.meter for judge in self._api_judges) if self._api_judges else None

    def forget_usage(self) -> None:
        """Have `usage` count from now on."""
        for judge in self._api_judges:
            judge.meter.reset()

    def preflight(self, tools: Iterable[Tool]) -> None:
        """Load each tool in turn, so that one that cannot work stops the run before any time is spent.

        The last model stays loaded, so the one that is needed first should come last.
        """
        for tool in tools:
            if tool in self._preflighted:
                continue
            self.cache.check_writable()
            if tool not in (self.renderer, self.direct_renderer, self.pair_renderer):
                self.make_room_for([])
            tool.prepare()
            self._preflighted.append(tool)

    def make_room_for(self, tools: Iterable[Tool]) -> None:
        """Let every other loaded model free its memory, if memory is short."""
        if self._keep_loaded:
            return
        needed = list(tools)
        for tool in self._preflighted:
            if tool not in needed:
                tool.set_aside()

    def release(self, tool: Tool) -> None:
        if not self._keep_loaded:
            tool.release()

    def clean_up(self) -> None:
        """Free the models after an error, unless the caller asked for them to stay loaded."""
        if not self._keep_loaded:
            self.release_all()

    def release_all(self) -> None:
        """Free every model, even those that were to stay loaded."""
        while self._preflighted:
            self._preflighted.pop().release()
