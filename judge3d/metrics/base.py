"""What a metric need not write for itself."""

from abc import ABC, abstractmethod
from collections import Counter

from judge3d.core.contracts import Subject, Tool


class BaseMetric(ABC):
    @abstractmethod
    def tools_needed(self, subject: Subject) -> list[Tool]: ...

    def is_cached(self, subject: Subject) -> bool:
        return not self.tools_needed(subject)

    def workload(self, subject: Subject) -> Counter[str]:
        return Counter()
