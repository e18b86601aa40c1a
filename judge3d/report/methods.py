"""A methods paragraph, written from the signatures, so that it says what really ran."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import Any

from judge3d import __version__
from judge3d.core.cameras import DISTANCE
from judge3d.core.columns import column
from judge3d.core.digests import read_signature
from judge3d.core.protocols import FRAME_SIZE, PROTOCOLS
from judge3d.core.records import OVERALL
from judge3d.core.settings import FOVS
from judge3d.report.contents import Contents
from judge3d.results.summary import AVERAGE, with_average
from judge3d.stats.resampling import RESAMPLES

Fields = Mapping[str, str]


def methods_paragraph(contents: Contents) -> str:
    summary = contents.summary
    signatures = summary.get("signatures", {})
    signed = [read_signature(own) for own in dict.fromkeys(signatures.values())]
    played = [read_signature(tournament.get("signature", "")) for tournament in contents.tournaments]
    on = f" on {scope(summary)}" if summary else ""
    sentences = [f"We evaluated with judge3d {summary.get('judge3d', __version__)}{on}."]
    sentences += dict.fromkeys(_rendering(fields) for fields in [*signed, *played] if "render.protocol" in fields)
    sentences += [
        _UP.get(fields["render.up"].partition("/")[0], "The up axis was given.")
        for fields in signed[:1]
        if "render.up" in fields
    ]
    for fields, signature in zip(signed, dict.fromkeys(signatures.values()), strict=True):
        metric, columns = next(iter(fields)), [name for name, own in signatures.items() if own == signature]
        sentences.append(_SENTENCES[metric](fields) if metric in _SENTENCES else _unknown(fields, columns))
        sentences += [_search(contents, fields)] if metric == "quality" and "search" in fields else []
    if AVERAGE in with_average(signatures):
        sentences.append("The average is the mean of quality and alignment.")
    if partial := list(
        dict.fromkeys(column(r["metric"]).metric for r in summary.get("results", []) if r.get("left_out"))
    ):
        sentences.append(
            f"Missing and invalid assets are left out of the means of {', '.join(partial)}, and a method with more of "
            "them ranks lower."
        )
    if any(result["counts"]["unscored"] for result in summary.get("results", [])):
        sentences.append("Methods are ranked on the prompts that could be scored for all of them.")
    if summary:
        sentences.append(
            f"Means are over prompts, with 95% intervals from {RESAMPLES:,} bootstrap resamples (the span of the "
            "studentised and the expanded percentile interval)."
        )
    if tests := " or ".join(sorted({pair["test"].title() for pair in summary.get("comparisons", [])})):
        sentences.append(f"Methods were compared by the paired {tests} test with Holm's correction.")
    sentences += map(_tournament, contents.tournaments, played)
    return " ".join(sentences)


def scope(summary: Mapping[str, Any]) -> str:
    name, _, size = summary["suite"].rpartition("/")
    groups = list(dict.fromkeys(own["group"] for own in summary["results"] if own["group"] != OVERALL))
    named = f", in the group{'s' * (len(groups) > 1)} {', '.join(groups)}" * bool(groups)
    return f"{_counted(size.partition('@')[0], 'prompt')} of the suite {name}{named}"


def _counted(count: str, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != '1')}"


def _model(fields: Fields, role: str) -> str:
    name, _, commit = fields[f"{role}.model"].partition("@")
    details = [f"{'digest' if name == 'folder' else 'commit'} {commit}" * bool(commit), fields.get(f"{role}.dtype")]
    details.append(f"answering as {fields['answered']}" if role == "judge" and "answered" in fields else "")
    name = "a local checkpoint" if name == "folder" else name.removeprefix("openai:")
    return name + f" ({', '.join(filter(None, details))})" * any(details)


def _rendering(fields: Fields) -> str:
    name, _, version = fields["render.protocol"].partition("/")
    renderer = {"opengl": "OpenGL", "embree": "Embree"}[fields["render.renderer"].partition("/")[0]]
    background = "mid grey" if PROTOCOLS[name].background else "black"
    return (
        f"Assets were centred, scaled and rendered unlit on {background} at {FRAME_SIZE} x {FRAME_SIZE} pixels by "
        f"{renderer}, under judge3d's {name} protocol (version {version})."
    )


def _quality(fields: Fields) -> str:
    missing = "0" if fields["missing"] == "zero" else "the score of a black frame"
    fovs = fields["fov"].split(",")
    departures = {
        "rendering": not fields["render.protocol"].startswith("t3bench/"),
        "cameras": fields["views"] != "162" or tuple(map(float, fovs)) != FOVS,
        "scorer": not fields.get("scorer.adapter", "").startswith("imagereward/"),
    }
    other = ", ".join(name for name, departs in departures.items() if departs)
    return (
        f"Quality is T3Bench's measure: cameras lie on the {fields['views']} vertices of an icosphere at distance "
        f"{DISTANCE}, with {_counted(str(len(fovs)), 'vertical field')} of view ({', '.join(fovs)} degrees), and "
        f"{_model(fields, 'scorer')} scores frames against the prompt. Each view keeps its best frame, views "
        f"are averaged with their neighbours {fields['smoothing']} times, and the best value x is reported as "
        f"{fields['scale']}. A missing asset gets {missing}."
    ) + f" It departs from T3Bench's ({other}), so it does not compare with the published figures." * bool(other)


def _search(contents: Contents, fields: Fields) -> str:
    searches = [own for sample in contents.samples if (own := sample["metrics"]["quality"].get("search"))]
    total = int(fields["views"]) * len(fields["fov"].split(","))
    sentence = f"The best value was estimated by a Gaussian-process search ({fields['search']})"
    if not searches:
        return f"{sentence}."
    frames, uncertainty = (fmean(own[key] for own in searches) for key in ("frames", "uncertainty"))
    return (
        f"{sentence} from {frames:.0f} of the {total} frames on average, with a mean uncertainty of {uncertainty:.2f} "
        "points (one standard deviation)."
    )


def _alignment(fields: Fields) -> str:
    return (
        f"For alignment, {_model(fields, 'captioner')} captioned {_counted(fields['views'], 'view')} at 60 degrees, "
        f"greedily; {_model(fields, 'judge')} fused the captions (rubric {fields['fuse']}) and graded the result "
        f"against the prompt (rubric {fields['grade']}). Grades are reported from 0 to 100, and a missing asset gets 0."
        " With these models, alignment does not compare with T3Bench's published figures."
    )


def _looking(what: str) -> Callable[[Fields], str]:
    return lambda fields: (
        f"{_model(fields, 'judge')} saw {fields['views'].partition('x')[0]} turntable views of each asset and {what} "
        f"(rubric {fields['rubric']})."
    )


def _placing(fields: Fields, key: str) -> str:
    scaling = {
        "reference": "scaled by the reference's bounding-box diagonal",
        "separate": "each centred and scaled by its own bounding-box diagonal",
        "none": "left in their own units",
    }
    normalize = fields[f"{key}.normalize"]
    if fields[f"{key}.icp"] != "1":
        return scaling[normalize]
    if normalize == "separate" and next(iter(fields.values())) != "1":  # version 1 fitted no scale
        return f"{scaling['reference']}, after ICP with rotation, scale and shift"
    return f"{scaling[normalize]}, and aligned by rigid ICP"


def _geometry(fields: Fields) -> str:
    solver, _, count = fields["emd"].partition("/")
    nearest = "surface, or point if it is a cloud" if fields.get("to") == "surface" else "point"
    return (
        f"Distances to the references use {int(fields['sampling.points']):,} points sampled evenly by area from each "
        f"mesh (seed {fields['sampling.seed']}) and point clouds as given, with both shapes "
        f"{_placing(fields, 'sampling')}. Each point is measured to the other shape's nearest {nearest}. "
        "Chamfer-L1 is the mean of the two mean distances, and Chamfer-L2 the sum of "
        f"the two mean squared distances; F-scores are at {fields['thresholds'].replace(',', ', ')}; EMD is "
        f"{'exact' if solver == 'exact' else 'by Sinkhorn'}, after pooling to at most {int(count):,} points."
    )


def _renders(what: str) -> Callable[[Fields], str]:
    return lambda fields: (
        f"{what} over {fields['views']} views at 60 degrees, with asset and reference seen by the same cameras"
        + (
            f", {_placing(fields, 'placing')}."
            if fields["placing.normalize"] == "separate" or fields["placing.icp"] == "1"
            else "."
        )
    )


def _clip(fields: Fields) -> str:
    return (
        f"The CLIP score is 100 times the mean cosine, by {_model(fields, 'model')}, between "
        f'{fields["views"].partition("/")[2]} turntable views and the text "{fields["text"].format("<prompt>")}"; '
        f"R-precision is the share of views whose own prompt ranks first among {fields['pool'].partition('@')[0]}."
    )


def _diversity(fields: Fields) -> str:
    against = (
        f", with k = {fields['neighbours']} for precision, recall, density and coverage"
        if "neighbours" in fields
        else ""
    )
    views = fields["views"].partition("/")[2]
    return (
        f"Diversity uses each asset's mean embedding of {views} turntable views by {_model(fields, 'model')}{against}."
    )


def _tournament(tournament: Mapping[str, Any], fields: Fields) -> str:
    fit = "online Elo" if tournament["model"] == "online" else "a Bradley-Terry fit on the Elo scale"
    tie = "half a win" if tournament["ties"] == "half" else "a win for both sides"
    rated = f"Ratings are {fit}{', with a weak prior' * tournament['prior']}, and a tie counts as {tie}."
    if "judge.model" not in fields:
        return rated
    rubric = f" (rubric {fields['rubric']})" if "rubric" in fields else ""
    return f"{_model(fields, 'judge')} compared {tournament['games']:,} pairs, in both orders{rubric}. {rated}"


def _unknown(fields: Fields, columns: Sequence[str]) -> str:
    """For a metric that nobody has written a sentence for."""
    name, version = next(iter(fields.items()))
    return f"We also report {', '.join(columns)} (version {version} of the metric {name})."


def _guidance(fields: Fields) -> str:
    return (
        f"Quality's scorer also rated {fields['images'].partition('@')[0]} 2D images of the prompts, and each prompt's "
        "mean was correlated with each method's quality."
    )


_UP = {
    "checked": "Where a file's format fixes no up axis, one was chosen for its method from renders in all six ways.",
    "format": "Up axes were those of the files' formats, unless given for a method.",
}
_SENTENCES: dict[str, Callable[[Fields], str]] = {
    "quality": _quality,
    "alignment": _alignment,
    "criteria": _looking("graded it on each criterion"),
    "vqa": _looking("gave its probability that they show the prompt"),
    "consensus": lambda fields: "Consensus is the mean of quality, that probability and alignment.",
    "geometry": _geometry,
    "images": _renders("PSNR and SSIM are means"),
    "lpips": _renders("LPIPS (AlexNet, version 0.1) is the mean"),
    "clip": _clip,
    "diversity": _diversity,
    "health": lambda fields: "Mesh health was measured after merging coincident vertices.",
    "guidance": _guidance,
}
