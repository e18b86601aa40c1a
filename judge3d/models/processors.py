"""Loading a vision model's processor, which turns text and a picture into the model's inputs."""

from collections.abc import Callable, Mapping
from typing import Any

_VIDEO = "video_processor"


class _NoVideo:
    """Fills the place of a video processor. Some processors read its settings even for a picture, and get None."""

    def __getattr__(self, name: str) -> None:
        if name.startswith("_"):
            raise AttributeError(name)


def load_processor(location: Mapping[str, Any], config: Any) -> Any:
    """Return a checkpoint's processor, without its part for videos. `location` is as `Checkpoint.location`.

    Pictures are resized by Pillow wherever the model allows it, so that scores do not depend on whether torchvision is
    installed. AutoProcessor would ask the same of the part for videos, which works only with torchvision.
    """
    processor_class = _processor_class(location, config)
    if _VIDEO not in processor_class.get_attributes():
        return processor_class.from_pretrained(**location, backend="pil")

    def check_part(processor: Any, name: str, part: object) -> None:
        if name != _VIDEO:
            processor_class.check_argument_for_proper_class(processor, name, part)

    # transformers prints each processor that it loads, and cannot print the stand-in.
    methods = {"check_argument_for_proper_class": check_part, "__repr__": object.__repr__}
    without_video: Any = type(processor_class.__name__, (processor_class,), methods)
    return without_video.from_pretrained(**location, backend="pil", video_processor=_NoVideo())


def _processor_class(location: Mapping[str, Any], config: Any) -> Any:
    """Return the class that the checkpoint's files name, or else the usual one for its architecture."""
    import transformers
    from transformers.models.auto.tokenization_auto import get_tokenizer_config

    readers: list[Callable[[], Mapping[str, Any]]] = [
        lambda: transformers.ProcessorMixin.get_processor_dict(**location)[0],
        lambda: transformers.ImageProcessingMixin.get_image_processor_dict(**location)[0],
        lambda: get_tokenizer_config(**location),
    ]
    for read_settings in readers:
        name = read_settings().get("processor_class")
        if name and hasattr(transformers, name):
            return getattr(transformers, name)
    return transformers.PROCESSOR_MAPPING[type(config)]
