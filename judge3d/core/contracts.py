"""What metrics may ask of assets, renderers and models. Metrics know them only through these protocols."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from PIL.Image import Image

from judge3d.core.digests import Fingerprint
from judge3d.core.errors import Failure
from judge3d.core.geometry import Camera, Floats, Mesh, Shape
from judge3d.core.meter import Meter
from judge3d.core.physics import Body, Conditions, Trials
from judge3d.core.protocols import Look
from judge3d.core.records import Outcome, Prompt, Sample

Advance = Callable[[int], None]
"""Reports that a number of steps of a task are done."""
Progress = Callable[[str, int], Advance]
"""Starts a task, given its title and its number of steps, and returns the function that advances it."""


def no_progress(title: str, total: int) -> Advance:
    return lambda steps: None


class Asset(Protocol):
    """A 3D asset that is read only when it is needed."""

    @property
    def digest(self) -> str:
        """A digest of the up axis and of every file that `load` reads."""

    @property
    def pre_rendered(self) -> bool:
        """Whether the asset is a set of a method's own pictures, which cannot be seen from any other side."""

    @property
    def axis(self) -> str | None:
        """The axis that `load` turns upward, if that is known without reading the file."""

    def with_up(self, axis: str | None) -> "Asset":
        """Return the same asset with another up axis, or with that of its format if `axis` is None."""

    def without_materials(self) -> "Asset":
        """Return the same asset, read without its materials and textures."""

    def load(self) -> Shape:
        """Return the shape with +Z up. Raise InvalidAsset or Unscorable if it cannot be read."""


@dataclass(frozen=True)
class Subject:
    """What a metric scores.

    Attributes:
        asset: The sample's asset. It is None if the generator delivered nothing usable.
        earlier: The sample's outcomes on the metrics that have already run, by metric.
        has_surface: Whether the asset is a mesh or a grid, and not points, splats or pictures.
        picture: The prompt's picture, if it has one. It loads upright, as RGBA, and at most 1,024 pixels a side.
    """

    sample: Sample
    asset: Asset | None
    earlier: Mapping[str, Outcome] = field(default_factory=dict, compare=False)
    has_surface: bool = False
    picture: "ImageFile | None" = None

    @property
    def prompt(self) -> str:
        return self.sample.prompt.text


class References(Protocol):
    """The true shapes of a run. A fault in one of them raises Unscorable, since it is not the generator's."""

    @property
    def label(self) -> str:
        """The number of references and a digest of them all, for a signature."""

    def all(self) -> Sequence[tuple[Prompt, Asset | Failure]]:
        """Return every reference with its prompt."""

    def pair(self, subject: Subject, *, bare: bool) -> tuple[Asset, Asset]:
        """Return the subject's asset and its reference, turned to be compared. `bare` ones load without materials."""

    def axes_may_differ(self, subject: Subject) -> bool:
        """Return whether the two are in different formats, and nobody said which way is up in either."""


class ImageFile(Protocol):
    """A 2D image that is read only when it is needed."""

    @property
    def digest(self) -> str: ...

    def load(self) -> Image: ...


class Tool(Protocol):
    """A renderer or a model. Making one costs nothing: it loads at `prepare`, or when it is first used."""

    @property
    def fingerprint(self) -> Fingerprint: ...

    def check(self) -> None:
        """Raise RunError if the tool plainly cannot work here. This loads no weights and sends no request."""

    def prepare(self) -> None:
        """Load the tool and make sure that it works, or raise RunError with the remedy."""

    def set_aside(self) -> None:
        """Free the tool's memory if memory is short. The run may need the tool again."""

    def release(self) -> None:
        """Free the tool's memory."""


class Scene(Protocol):
    """A shape that is ready to be drawn."""

    @property
    def flags(self) -> tuple[str, ...]: ...

    @property
    def radius(self) -> float:
        """The asset, without its specks, spikes and ground, lies within this distance of the origin."""

    def draw(self, cameras: Sequence[Camera]) -> Iterator[Image]: ...


class Renderer(Tool, Protocol):
    """Draws shapes under a protocol."""

    @property
    def concurrency(self) -> int:
        """How many threads should draw at once. If it is 1, only the run's own thread may draw."""

    def open(
        self, shape: Shape, *, look: Look = "unlit", framed_like: Shape | None = None, antialias: bool = True
    ) -> AbstractContextManager[Scene]: ...


class Simulator(Tool, Protocol):
    """Makes rigid bodies and tries them out. A crash, a hang or a blow-up raises Unscorable."""

    @property
    def body_fingerprint(self) -> Fingerprint:
        """The part of the fingerprint that can change what `body_of` returns."""

    @property
    def model_file_names(self) -> Sequence[str]:
        """Every name that `model_files` can return."""

    def body_of(self, mesh: Mesh) -> Body: ...

    def trials(self, body: Body, conditions: Conditions, seed: int) -> Trials:
        """Set the body on a table, and then grasp it as it lies."""

    def model_files(self, body: Body, conditions: Conditions) -> Mapping[str, bytes]:
        """Return the files, by name, from which other simulators can load the body."""


class ReadsPrompts(Tool, Protocol):
    """A model that is given the user's prompts."""

    def prompt_flags(self, prompt: str) -> tuple[str, ...]:
        """Return flags for a prompt that the model reads only in part. Raise Unscorable if it cannot read it."""


class ImageScorer(ReadsPrompts, Protocol):
    """Scores images against a prompt. A higher score is better."""

    decimals: int
    """How many decimals of a raw score are kept."""

    is_users_own: bool
    """Whether it came from outside judge3d, so that nothing is known of the range of its scores."""

    @property
    def states_scale(self) -> bool:
        """Whether its scores can be turned into points, on which 0 is about the worst. If not, `scale` is (1, 0)."""

    @property
    def scale(self) -> tuple[float, float]:
        """The slope and the offset that turn a raw score into points."""

    def score(self, prompt: str, images: Sequence[Image]) -> list[float]: ...


class ImageEmbedder(Tool, Protocol):
    """Turns images into vectors."""

    def embed_images(self, images: Sequence[Image]) -> Floats:
        """Return a unit vector for each image."""

    def image_features(self, images: Sequence[Image]) -> Floats:
        """Return the same vectors at the lengths that the model gives them."""


@runtime_checkable
class PatchEmbedder(Protocol):
    """An ImageEmbedder that also gives a vector for each small square of an image."""

    def patch_features(self, image: Image) -> Floats:
        """Return an array of shape (rows, columns, width)."""


class Embedder(ImageEmbedder, ReadsPrompts, Protocol):
    """Turns texts and images into unit vectors in one space."""

    def embed_text(self, text: str) -> Floats: ...


class ImageDistance(Tool, Protocol):
    """Measures how different each image is from its counterpart."""

    def layer_terms(self, ours: Sequence[Image], theirs: Sequence[Image]) -> Floats:
        """Return an (images, layers) array, in which each row sums to the distance between two images."""


class Captioner(Tool, Protocol):
    """Describes each image in a sentence."""

    def caption(self, images: Sequence[Image]) -> list[str]: ...


@dataclass(frozen=True)
class Reply:
    """A judge's answer to one question.

    Attributes:
        complete: Whether the judge finished, and was not cut off.
        model: The model that answered, if an endpoint names it.
        dropped: The parameters of the request that an endpoint refused.
        probabilities: The probability that the reply starts with each option, if options were given.
        provider: The service that ran the model, if the endpoint is a router that names it.
    """

    text: str
    complete: bool = True
    model: str | None = None
    dropped: tuple[str, ...] = ()
    probabilities: dict[str, float] | None = None
    provider: str | None = None


class Judge(ReadsPrompts, Protocol):
    """A language model that answers questions, which may come with a picture."""

    meter: Meter
    concurrency: int
    """How many threads may ask it at once."""

    @property
    def answering(self) -> str | None:
        """The model behind an endpoint's name, once it has answered."""

    def write(self, question: str, image: Image | None = None) -> Reply:
        """Return a written answer."""

    def weigh(self, question: str, options: Sequence[str], image: Image | None = None) -> Reply:
        """Return the probability of each option. An endpoint that gives no probabilities returns only text."""


@runtime_checkable
class BatchJudge(Judge, Protocol):
    """A judge that is quicker on several questions at once."""

    def weigh_all(self, questions: Sequence[str], options: Sequence[str], image: Image | None = None) -> list[Reply]:
        """Return what `weigh` returns for each question."""
