"""What metrics need of renderers and models. Adapters implement these; metrics import nothing else of them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from PIL.Image import Image

from judge3d.core.digests import Fingerprint
from judge3d.core.geometry import Camera, Floats, Shape
from judge3d.core.meter import Meter
from judge3d.core.records import Outcome, Prompt, Sample

Progress = Callable[[str, int], Callable[[int], None]]
"""Starts a task, given its title and size, and returns the function that advances it."""


def no_progress(title: str, total: int) -> Callable[[int], None]:
    return lambda steps: None


class Asset(Protocol):
    @property
    def digest(self) -> str:
        """Covers every file that `load` reads, and the up axis."""

    @property
    def pre_rendered(self) -> bool:
        """Whether it is a method's own pictures, which no camera of ours can see from elsewhere."""

    @property
    def axis(self) -> str | None:
        """The one that `load` turns upward, where that is known without reading the file."""

    def load(self) -> Shape:
        """Raises InvalidAsset or Unscorable."""


@dataclass(frozen=True)
class Subject:
    """What a metric scores. `asset` is None where the generator delivered nothing usable."""

    sample: Sample
    asset: Asset | None

    @property
    def prompt(self) -> str:
        return self.sample.prompt.text


class References(Protocol):
    """A fault in a reference raises Unscorable."""

    @property
    def label(self) -> str:
        """Their number, and a digest of them all."""

    def all(self) -> Sequence[tuple[Prompt, Asset | str]]:
        """A text is the reason why one cannot be read."""

    def pair(self, subject: Subject, *, bare: bool) -> tuple[Asset, Asset]:
        """The subject's asset and its reference, turned to be compared. `bare` ones load without their colours."""

    def axes_may_differ(self, subject: Subject) -> bool:
        """Whether the two are in different formats, and nobody said which way is up in either."""


class ImageFile(Protocol):
    @property
    def digest(self) -> str: ...

    def load(self) -> Image: ...


class Tool(Protocol):
    """A renderer or a model. Making one is free: it loads at `prepare`, or on first use."""

    @property
    def fingerprint(self) -> Fingerprint: ...

    def check(self) -> None:
        """Raise RunError if it plainly cannot work here. This loads no weights and sends no request."""

    def prepare(self) -> None:
        """Prove that it can work, or raise RunError with the remedy."""

    def set_aside(self) -> None:
        """It may be needed again later in the run. Give back its memory if that is short."""

    def release(self) -> None:
        """Give back its memory."""


class Scene(Protocol):
    """A shape that is ready to draw."""

    @property
    def flags(self) -> tuple[str, ...]: ...

    @property
    def radius(self) -> float:
        """The asset, without its specks, spikes and ground, lies within this of the origin."""

    def draw(self, cameras: Sequence[Camera]) -> Iterator[Image]: ...


class Renderer(Tool, Protocol):
    @property
    def concurrency(self) -> int:
        """How many threads should draw at once. Where it is 1, that must be the run's own thread."""

    def open(
        self, shape: Shape, *, normals: bool = False, framed_like: Shape | None = None
    ) -> AbstractContextManager[Scene]: ...


class ImageScorer(Tool, Protocol):
    @property
    def scale(self) -> tuple[float, float]:
        """The slope and offset that turn a raw score into points."""

    def prompt_flags(self, prompt: str) -> tuple[str, ...]:
        """Raises Unscorable for a prompt that the model cannot read."""

    def score(self, prompt: str, images: Sequence[Image]) -> list[float]: ...


class Embedder(Tool, Protocol):
    """Gives unit vectors."""

    def prompt_flags(self, prompt: str) -> tuple[str, ...]:
        """Raises Unscorable for a prompt that the model cannot read."""

    def embed_text(self, text: str) -> Floats: ...

    def embed_images(self, images: Sequence[Image]) -> Floats: ...


class ImageDistance(Tool, Protocol):
    def distances(self, ours: Sequence[Image], theirs: Sequence[Image]) -> list[float]: ...


class Captioner(Tool, Protocol):
    def caption(self, images: Sequence[Image]) -> list[str]: ...


@dataclass(frozen=True)
class Reply:
    """`model` is the one that answered, where an endpoint says so. `dropped` lists parameters that it refused.

    `probabilities` are those with which the reply starts with each option, where options were given.
    """

    text: str
    complete: bool = True
    model: str | None = None
    dropped: tuple[str, ...] = ()
    probabilities: dict[str, float] | None = None


class Judge(Tool, Protocol):
    meter: Meter
    concurrency: int
    """How many threads may ask it at once."""

    @property
    def answering(self) -> str | None:
        """The model behind an endpoint's name, once it has answered."""

    def prompt_flags(self, prompt: str) -> tuple[str, ...]:
        """Raises Unscorable for a prompt that the model cannot read."""

    def write(self, question: str, image: Image | None = None) -> Reply: ...

    def weigh(self, question: str, options: Sequence[str], image: Image | None = None) -> Reply:
        """An endpoint may give no probabilities, and only text."""


@runtime_checkable
class BatchJudge(Judge, Protocol):
    def weigh_all(self, questions: Sequence[str], options: Sequence[str], image: Image | None = None) -> list[Reply]:
        """What `weigh` gives for each, sooner."""


class Metric(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def columns(self) -> tuple[str, ...]:
        """The scores that it reports. An outcome's `score` is for the column `name`, and its `parts` are the others."""

    @property
    def signature(self) -> str: ...

    def tools_needed(self, subject: Subject) -> list[Tool]:
        """In order of use; none where the cache holds everything."""

    def is_cached(self, subject: Subject) -> bool: ...

    def workload(self, subject: Subject) -> Counter[str]:
        """An estimate of the judge's `requests`, `input_tokens` and `output_tokens` that are not cached."""

    def evaluate(self, subjects: Sequence[Subject], progress: Progress) -> list[Outcome]: ...


class Combination(Protocol):
    """A metric that is made from others' outcomes."""

    name: str
    inputs: tuple[str, ...]
    signature: str

    def combine(self, outcomes: Sequence[Outcome]) -> Outcome: ...
