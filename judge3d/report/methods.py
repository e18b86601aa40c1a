"""The methods paragraph. It is written from the signatures, so that it says what really ran."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from judge3d import __version__
from judge3d.core.protocols import FRAME_SIZE, PROTOCOLS
from judge3d.core.records import GENERATOR_FAILURES, Status
from judge3d.core.registry import BUILT_IN_METRICS
from judge3d.core.signatures import Signature
from judge3d.core.text import in_words
from judge3d.metrics import average
from judge3d.metrics.base import UNVERSIONED
from judge3d.metrics.selection import class_behind
from judge3d.metrics.wording import counted, model_phrase
from judge3d.report.contents import Contents
from judge3d.report.scope import kind_sentences, sample_sentences, scope, selection_sentences
from judge3d.report.sets import set_sentences
from judge3d.results.migrations import tournament_signature
from judge3d.results.records import MetricRecord, SampleRecord, has_average, with_average
from judge3d.results.summary import Summary
from judge3d.stats.resampling import MIN_PROMPTS, RESAMPLES

_MOST_TITLES = 3
_LOOKS = {"clay": "as clay", "normal": "as normal maps"}
_UP_SENTENCES = {
    "checked": "Where a file's format fixes no up axis, one was chosen for its method from renders in all six ways.",
    "format": "Up axes were those of the files' formats, unless given for a method.",
}
_UP_BY_PICTURES = (
    "Unless it was given, each method's up axis was the one that is up in the views most like the pictures. Where "
    "those left it open, it came from the files' format, or from renders in all six ways."
)


def methods_paragraph(contents: Contents) -> str:
    """Return a paragraph for a paper that says how the assets were drawn, scored and compared."""
    summary = contents.summary
    if summary:
        methods = counted(len({entry["method"] for entry in summary.counts}), "method")
        subject = f"{methods} on {scope(summary)}" if summary.has_prompts else scope(summary)
        sentences = [f"We used judge3d {summary.version} to evaluate {subject}."]
        sentences += kind_sentences(contents.samples)
        sentences += sample_sentences(summary, contents.samples)
        sentences += selection_sentences(summary)
    else:
        sentences = [f"The figures were computed with judge3d {__version__}."]
    signatures = [metric.signature for metric in summary.all_metrics] if summary else []
    judged = [tournament_signature(tournament) for tournament in contents.tournaments]
    fields = [field for signature in (*signatures, *judged) if signature for field in signature.fields]
    drawings = [value for name, value in fields if name == "render" and isinstance(value, dict)]
    sentences += _renderings([drawing for drawing in drawings if "protocol" in drawing])
    if summary:
        sentences += _up_axis(signatures)
        sentences += [_metric(metric, contents.samples) for metric in sorted(summary.metrics, key=_place_in_prose)]
        sentences += [average.SENTENCE] if has_average(summary.metrics) else []
        sentences += _presets(summary.all_metrics)
        sentences += [*_gaps(summary), *_means(summary), *_tests(summary)]
        sentences += set_sentences(summary)
    sentences += map(_tournament, contents.tournaments, judged)
    return " ".join(sentences)


def _place_in_prose(metric: MetricRecord) -> int:
    """The registry has each score beside its parts, and plug-ins follow."""
    names = list(BUILT_IN_METRICS)
    return names.index(metric.name) if metric.name in names else len(names)


def _up_axis(signatures: Sequence[Signature]) -> list[str]:
    """Return how assets were stood upright. Metrics to which the up axis makes no difference do not name the check."""
    drawings = [signature.part("render") for signature in signatures]
    drawing = next((drawing for drawing in drawings if drawing.get("up", "").startswith("checked")), drawings[0])
    if "up_pictures" in drawing:
        return [_UP_BY_PICTURES]
    if "up" not in drawing:
        return []
    return [_UP_SENTENCES.get(drawing["up"].partition("/")[0], "The up axis was given.")]


def _renderings(drawings: Sequence[Mapping[str, str]]) -> list[str]:
    """Return a sentence for each protocol and renderer, with the looks in which it drew."""
    looks: dict[tuple[str, str, str], list[str]] = defaultdict(list)
    for drawing in drawings:
        background = drawing.get("background", "")
        for look in drawing.get("look", "unlit").partition("/")[0].split("+"):
            looks[drawing["protocol"], drawing["renderer"], background].append(_LOOKS.get(look, look))
    return [_rendering(*way, list(dict.fromkeys(drawn))) for way, drawn in looks.items()]


def _rendering(versioned_protocol: str, versioned_renderer: str, pair_background: str, looks: Sequence[str]) -> str:
    protocol, _, version = versioned_protocol.partition("/")
    renderer = {"opengl": "OpenGL", "embree": "Embree"}[versioned_renderer.partition("/")[0]]
    how = in_words(sorted(looks, key=lambda look: look.startswith("as ")), "or")
    background = pair_background or ("grey" if PROTOCOLS[protocol].background else "black")
    subject = "For comparison with their references, assets" if pair_background else "Assets"
    return (
        f"{subject} were centred, scaled and rendered {how} on {background.replace('grey', 'mid grey')} at "
        f"{FRAME_SIZE} x {FRAME_SIZE} pixels by {renderer}, under judge3d's {protocol} protocol (version {version})."
    )


def _metric(metric: MetricRecord, samples: Sequence[SampleRecord]) -> str:
    """One of judge3d's own metrics describes the run itself. A plug-in's sentence was stored in the run folder."""
    evidence = [record.evidence_of(metric) for record in samples if metric.main_column in record.rows]
    sentence = class_behind(metric.signature).describe(metric.signature, evidence) or metric.sentence
    titles = in_words(column.title for column in metric.columns)
    version = "" if metric.signature.version == UNVERSIONED else f" (version {metric.signature.version})"
    return sentence or f'We report {titles}, from the metric "{metric.name}"{version}.'


def _presets(metrics: Sequence[MetricRecord]) -> list[str]:
    """Return sentences that name the run's preset, and say how far each metric followed it."""
    presets = {_titles([metric]): metric.signature.part("preset") for metric in metrics if "preset" in metric.signature}
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for metric, preset in presets.items():
        alike[preset["name"], preset.get("overridden", "")].append(metric)
    sentences = []
    for (label, overridden), names in alike.items():
        if overridden:
            sentences.append(
                f"The settings for {in_words(names)} depart from {_preset_phrase(label)} in {_options([overridden])}, "
                "so those figures do not follow its protocol."
            )
        else:
            sentences.append(f"The settings for {in_words(names)} are those of {_preset_phrase(label)}.")
    assumed = [preset["assumed"] for preset in presets.values() if "assumed" in preset]
    if assumed:
        sentences.append(f"The preset's choices for {_options(assumed)} could not be confirmed from its source.")
    return sentences


def _preset_phrase(label: str) -> str:
    name, _, version = label.partition("/")
    version, _, digest = version.partition("@")
    if digest:
        return f"our own preset file {name} (version {version}, digest {digest})"
    return f"judge3d's preset {name} (version {version})"


def _options(fields: Sequence[str]) -> str:
    """Return the settings that fields of signatures join with +, as a phrase such as "--icp and --points"."""
    names = dict.fromkeys(name for field in fields for name in field.split("+"))
    return in_words([f"--{name.replace('_', '-')}" for name in names])


def _titles(metrics: Sequence[MetricRecord], names: Collection[str] | None = None) -> str:
    """Return the columns with these names, or all, as a phrase. Many of one metric go by that metric's name."""
    phrases = []
    for metric in metrics:
        titles = [column.title for column in metric.columns if names is None or column.name in names]
        if len(titles) <= _MOST_TITLES:
            phrases += titles
        else:
            which = "the" if len(titles) == len(metric.columns) else f"{len(titles)} of the"
            phrases.append(f"{which} {metric.name.replace('_', ' ')} measures")
    return in_words(phrases)


def _gaps(summary: Summary) -> list[str]:
    """Return how the assets without a measured score were treated."""
    metrics = with_average(summary.metrics)
    has_rivals = len({result["method"] for result in summary.results}) > 1
    with_means = [result for result in summary.results if result["mean"] is not None or not result["inapplicable"]]
    failed = [result for result in with_means if any(result["counts"][status] for status in GENERATOR_FAILURES)]
    sentences = []
    if penalised := {result["metric"] for result in failed if not result["left_out"]}:
        sentences.append(f"Missing and invalid assets count against a method in {_titles(metrics, penalised)}.")
    if partial := {result["metric"] for result in failed if result["left_out"]}:
        subject = "They" if penalised else "Missing and invalid assets"
        ranking = ", and a method with more of them ranks lower" if has_rivals else ""
        sentences.append(f"{subject} are left out of the means of {_titles(metrics, partial)}{ranking}.")
    with_gaps = {result["metric"] for result in summary.results if result["inapplicable"]}
    if not_for_all := {name for name in with_gaps if not summary.columns[name].is_cost}:
        sentences.append(f"The means of {_titles(metrics, not_for_all)} leave out the assets that cannot have them.")
    if with_gaps - not_for_all:
        sentences.append("The mean of a cost leaves out the assets for which it is not known.")
    if any(result["counts"][Status.UNSCORED] for result in summary.results):
        sentences.append("An asset for which a score could not be computed is left out of that mean.")
        if summary.paired and has_rivals:
            sentences.append(f"Methods are ranked on the {summary.unit}s that could be scored for all of them.")
    return sentences


def _means(summary: Summary) -> list[str]:
    if all(result["prompts"] <= 1 for result in summary.results):
        return []
    units = f"{summary.unit}s"
    has_groups = len({result["group"] for result in summary.results}) > 1
    over = f"Means are over {units}{', with equal weight for each group' if has_groups else ''}"
    if all(result["low"] is None for result in summary.results):
        is_few = all(result["prompts"] < MIN_PROMPTS for result in summary.results)
        return [f"{over}; there are too few {units} for confidence intervals." if is_few else f"{over}."]
    return [
        f"{over}. Their 95% confidence intervals come from {RESAMPLES:,} bootstrap resamples, and span both the "
        "studentised and the expanded percentile interval."
    ]


def _tests(summary: Summary) -> list[str]:
    tested = [pair for pair in summary.comparisons if pair["p"] is not None and pair["prompts"] >= MIN_PROMPTS]
    if not tested:
        has_rivals = bool(summary.comparisons)
        return ["No difference between the methods could be tested for significance."] if has_rivals else []
    has_many_pairs = len({(pair["method"], pair["other"]) for pair in tested}) > 1
    correction = ", with Holm's correction over the pairs of methods" if has_many_pairs else ""
    if summary.paired:
        return [f"Methods were compared by the paired Wilcoxon signed-rank test at the 5% level{correction}."]
    return [
        f"The methods hold different assets, so they were compared by the Mann-Whitney test at the 5% level{correction}"
        ", and their differences have Welch's intervals."
    ]


def _tournament(tournament: Mapping[str, Any], signature: Signature | None) -> str:
    fit = "online Elo" if tournament["model"] == "online" else "a Bradley-Terry fit on the Elo scale"
    prior = ", with a weak prior" if tournament["prior"] else ""
    tie = "half a win" if tournament["ties"] == "half" else "a win for both sides"
    ratings = f"Ratings are {fit}{prior}, and a tie counts as {tie}."
    if tournament.get("simulated"):
        return f"The votes are simulated, and no person gave them. {ratings}"
    if signature is None:
        return ratings
    if "judged_by" in tournament:
        return f"{tournament['judged_by']} {ratings}"
    rubric = f" (rubric {signature['rubric']})" if "rubric" in signature else ""
    judge = model_phrase(signature, "judge")
    under_input = " under their input pictures" if "prompts" in signature else ""
    pairs = counted(f"{tournament['games']:,}", "pair")
    return f"In a tournament, {judge} compared {pairs}{under_input}, in both orders{rubric}. {ratings}"
