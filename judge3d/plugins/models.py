"""What judge3d asks of a model from outside. An object needs only the methods, and need not subclass these protocols.

Any model may also have the following:

- `fingerprint`: text, or a dictionary of texts and numbers, that changes whenever the model's output would. A model
  that has none is never cached.
- `prepare(device)`: called before the first use with a device such as "cuda", and only if there is uncached work.
- `release()`: called when the run no longer needs the model.

Images are RGB PIL images. Raise Unscorable to leave one sample unscored. Any other exception stops the run.
"""

from collections.abc import Sequence
from typing import Protocol

from numpy.typing import ArrayLike
from PIL.Image import Image


class Scorer(Protocol):
    """Scores frames against a prompt, for the metric quality. A function `(prompt, images)` is a scorer too.

    It may state `scale = (slope, offset)`, by which a raw score x becomes `slope * x + offset` points.
    """

    def score(self, prompt: str, images: list[Image]) -> ArrayLike:
        """Return one number for each image, as a list, an array or a tensor. A higher number is better."""


class Captioner(Protocol):
    """Describes views, for the metric alignment. A function `(images)` is a captioner too."""

    def caption(self, images: list[Image]) -> Sequence[str]:
        """Return one caption for each image."""


class Embedder(Protocol):
    """Puts texts and images into one space, for the metrics clip and diversity. judge3d normalises the vectors."""

    def embed_text(self, text: str) -> ArrayLike:
        """Return one vector."""

    def embed_images(self, images: list[Image]) -> ArrayLike:
        """Return one vector for each image."""


class Judge(Protocol):
    """Answers the questions of a rubric. A function `(question, image)` is a judge too.

    It may also have `weigh(question, options, image)`, which returns a dictionary with the probability that the answer
    starts with each option. Without that method, the option that it writes counts as certain.
    """

    def write(self, question: str, image: Image | None) -> str:
        """Return the answer as text. `image` is None for a question about captions."""
