"""What an asset took to generate, as its user states it."""

from dataclasses import dataclass

from judge3d.core.text import words

_MAKERS_WORDS = ("nvidia", "geforce", "tesla", "amd", "gpu")


@dataclass(frozen=True)
class Cost:
    """A cost that is not stated is None, and a device that is not stated is empty. A gigabyte is 10^9 bytes."""

    seconds: float | None = None
    memory_gb: float | None = None
    device: str = ""

    @property
    def is_stated(self) -> bool:
        return self.seconds is not None or self.memory_gb is not None

    @property
    def device_key(self) -> str:
        """The same for "NVIDIA GeForce RTX 4090" and "rtx4090", and another for any other model or size of memory."""
        return "".join(word for word in words(self.device) if word not in _MAKERS_WORDS)

    def filled_from(self, other: "Cost") -> "Cost":
        """Return this cost, with whatever only the other states. A time keeps the device that was stated with it."""
        devices = (self.device, other.device)
        takes_time = self.seconds is None and other.seconds is not None
        return Cost(
            other.seconds if takes_time else self.seconds,
            other.memory_gb if self.memory_gb is None else self.memory_gb,
            next(filter(None, reversed(devices) if takes_time else devices), ""),
        )
