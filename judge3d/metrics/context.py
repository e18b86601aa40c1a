"""What a run gives its metrics to work with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from judge3d.core.contracts import (
    Captioner,
    Embedder,
    ImageDistance,
    ImageEmbedder,
    ImageFile,
    ImageScorer,
    Judge,
    References,
    Renderer,
    Simulator,
    Tool,
)
from judge3d.core.digests import Fingerprint
from judge3d.core.geometry import Shape
from judge3d.core.protocols import RenderProtocol
from judge3d.core.real_set import RealSet
from judge3d.core.records import Prompt, Sample
from judge3d.core.settings import Settings
from judge3d.core.signatures import Signature
from judge3d.io.cache import Cache
from judge3d.judging.captions import Fuser, Grader


class Tools(Protocol):
    """The settings, the cache, the renderer and the models of a run. No model is loaded before it is used."""

    settings: Settings
    protocol: RenderProtocol
    cache: Cache
    reader: str
    """The version of the code that reads assets, for cache keys."""

    @property
    def reading(self) -> Fingerprint:
        """How assets are read and stood upright, for the signature of a metric that needs them upright."""

    @property
    def unchecked_reading(self) -> Fingerprint:
        """The same, for a metric to which the up axis makes no difference."""

    @property
    def frames(self) -> Fingerprint:
        """How frames are drawn in the look that the settings name, for cache keys."""

    @property
    def drawing(self) -> Fingerprint:
        """How upright assets are read and then drawn in that look, for the field `render` of a signature."""

    @property
    def renderer(self) -> Renderer:
        """The renderer for passes that draw several assets at once."""

    @property
    def direct_renderer(self) -> Renderer:
        """The renderer that draws the same frames in the caller's own thread."""

    @property
    def pair_renderer(self) -> Renderer:
        """The direct renderer with the --background on which assets are compared with their references."""

    @property
    def scorer(self) -> ImageScorer: ...

    @property
    def searches_adaptively(self) -> bool:
        """Whether quality scores only the frames that its search asks for."""

    @property
    def caption_views(self) -> int:
        """How many views of an asset are captioned."""

    @property
    def embedder(self) -> Embedder: ...

    @property
    def head_model(self) -> Embedder:
        """The model on whose vectors the heads of shape, appearance and match were fitted."""

    @property
    def picture_model(self) -> ImageEmbedder:
        """The model that compares views with pictures."""

    @property
    def captioner(self) -> Captioner: ...

    @property
    def judge(self) -> Judge: ...

    @property
    def vlm(self) -> Judge: ...

    @property
    def lpips(self) -> ImageDistance: ...

    @property
    def simulator(self) -> Simulator: ...

    def fuser(self) -> Fuser: ...

    def grader(self) -> Grader: ...

    def release(self, tool: Tool) -> None:
        """Free a model's memory, unless the caller asked for models to stay loaded."""


class Sources(Protocol):
    """The assets from which a run's assets were made. A missing or broken one raises Unscorable."""

    @property
    def label(self) -> str:
        """The number of sources and a digest of them all, for a signature."""

    def digest_of(self, sample: Sample) -> str:
        """Return a digest of the sample's source and of the way that it is read, for a cache key."""

    def load(self, sample: Sample) -> Shape:
        """Return the sample's source with +Z up."""


@dataclass(frozen=True)
class Context:
    """Everything that a metric may use, apart from the assets themselves.

    Attributes:
        prompts: All the prompts of the suite, even those that --limit leaves out.
        references: The true shapes, if the run has any.
        images: The 2D images of each prompt, from --guidance.
        signatures: The signatures of the metrics that were set up before this one.
        samples: All the samples of the run, even those that a metric is not given since they could not be read.
        real_set: What a SetMetric compares each method with, if the run has such a metric and such a set.
        sources: The assets that were edited, if the run has any.
    """

    tools: Tools
    prompts: Sequence[str] = ()
    references: References | None = None
    images: Mapping[Prompt, Sequence[ImageFile]] = field(default_factory=dict)
    signatures: Mapping[str, Signature] = field(default_factory=dict)
    samples: Sequence[Sample] = ()
    real_set: RealSet | None = None
    sources: Sources | None = None
