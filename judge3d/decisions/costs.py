"""What a selected asset cost. The best of four seeds took four attempts, so its own time would flatter it."""

from statistics import fmean

from judge3d.core.costs import Cost
from judge3d.decisions.choosing import Choice
from judge3d.metrics.cost import Costs
from judge3d.results.records import MetricRecord, SampleRecord
from judge3d.results.stored import StoredRun


def attempts_per_asset(choice: Choice) -> float:
    """Return how many files a method made for each one that was kept."""
    attempts = sum(record.sample.path is not None for seeds in choice.candidates.values() for record in seeds)
    return attempts / max(1, sum(map(len, choice.kept.values()))) if choice.label else 1.0


def cost_of_keeping(record: SampleRecord, choice: Choice, attempts: float, run: StoredRun) -> Cost:
    """Return the time of that many `attempts` at a kept sample's prompt, and their peak memory, on its own device."""
    metric = next((metric for metric in run.metrics if metric.name == Costs.name), None)
    if metric is None:
        return Cost()
    own = _stated(record, metric)
    seeds = [_stated(seed, metric) for seed in choice.candidates[record.sample.prompt]]
    alike = [cost for cost in seeds if cost.device_key == own.device_key]
    times = [cost.seconds for cost in alike if cost.seconds is not None]
    memory = max((cost.memory_gb for cost in alike if cost.memory_gb is not None), default=None)
    return Cost(attempts * fmean(times) if times else None, memory, own.device)


def _stated(record: SampleRecord, metric: MetricRecord) -> Cost:
    return Cost(**record.evidence_of(metric).get("stated", {}))
