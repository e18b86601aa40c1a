"""The demo's last lines, which say what its results show."""

from collections.abc import Iterator

from judge3d.core.records import OVERALL
from judge3d.metrics.surround.scores import Overall
from judge3d.metrics.wording import counted
from judge3d.results.summary import SummaryJson

_T3BENCH_SCORES = ("quality", "alignment")
_SURFACE_SCORES = ("shape", "appearance")


def findings(summary: SummaryJson) -> list[str]:
    """Return a few lines on the run's means and tests. Scores that the run does not have are passed over."""
    return [*_on_the_ranking(summary), *_on_painted(summary)]


def _on_the_ranking(summary: SummaryJson) -> Iterator[str]:
    means = _means(summary, Overall.name)
    pairs = [pair for pair in summary["comparisons"] if (pair["metric"], pair["group"]) == (Overall.name, OVERALL)]
    if len(means) < 2 or not pairs:
        return
    order = ", then ".join(f"{method} ({means[method]:.1f})" for method in sorted(means, key=lambda name: -means[name]))
    ties = [f"{pair['method']} and {pair['other']}" for pair in pairs if not pair["distinct"]]
    belief = f"{', '.join(ties)} cannot be told apart" if ties else "each gap is unlikely to be chance"
    prompts = counted(min(pair["prompts"] for pair in pairs), "prompt")
    yield f"The overall score ranks {order}. Over {prompts}, {belief}."


def _on_painted(summary: SummaryJson) -> Iterator[str]:
    """Yield sentences on which scores notice the painted method's dents."""
    seen_by_t3bench = _puts_careful_ahead(summary, _T3BENCH_SCORES)
    seen_on_surface = _puts_careful_ahead(summary, _SURFACE_SCORES)
    if not seen_by_t3bench and not seen_on_surface:
        return
    yield "The painted method has fine colours on a dented shape. Beside the careful one:"
    for metric, is_ahead in (seen_by_t3bench | seen_on_surface).items():
        means = _means(summary, metric)
        name = f"T3Bench's {metric}" if metric in _T3BENCH_SCORES else metric
        verdict = "which shows that it is worse" if is_ahead else "which does not show that it is worse"
        yield f"- {name} is {means['painted']:.1f} against {means['careful']:.1f}, {verdict}."
    if seen_by_t3bench and not any(seen_by_t3bench.values()) and any(seen_on_surface.values()):
        yield "So here T3Bench's scores miss the dents. To see them, open a painted asset in the report."


def _puts_careful_ahead(summary: SummaryJson, metrics: tuple[str, ...]) -> dict[str, bool]:
    """Return, for each of these scores that both methods have, whether the run's test puts careful above painted."""
    verdicts = {}
    for pair in summary["comparisons"]:
        is_their_pair = (pair["method"], pair["other"], pair["group"]) == ("careful", "painted", OVERALL)
        if is_their_pair and pair["metric"] in metrics and pair["difference"] is not None:
            verdicts[pair["metric"]] = pair["distinct"] and pair["difference"] > 0
    return verdicts


def _means(summary: SummaryJson, metric: str) -> dict[str, float]:
    return {
        result["method"]: result["mean"]
        for result in summary["results"]
        if (result["metric"], result["group"]) == (metric, OVERALL) and result["mean"] is not None
    }
