"""What raters are asked, and the answers that they can give."""

from collections.abc import Sequence

from judge3d.core.errors import RunError, unknown
from judge3d.core.text import name_key, one_line, text_key

OPTIONS = {
    "scale": ("Very poor", "Poor", "Fair", "Good", "Very good"),
    "pair": ("Left is better", "Right is better", "Cannot tell"),
}
"""By mode. An answer is an option's number, from 1, which is also its key."""
_QUESTIONS = {
    "alignment": "How well it matches the text: the objects, their colours and features, and how they are arranged.",
    "quality": "How good it is as a 3D object, seen from every side.",
    "geometry": "How sound its shape is: complete and clean, with no extra faces, limbs or floating pieces.",
    "texture": "How good its surface looks: sharp, believable and free of noise or seams.",
    "overall": "How good it is, all things considered, as an answer to the text.",
}
_DEFAULT = ("alignment", "quality")
_MAX_CRITERIA = 10


def parse_criteria(given: Sequence[str]) -> dict[str, str]:
    """Each item is `name=question`, or known names with commas between them. Returns questions by criterion."""
    criteria: dict[str, str] = {}
    for item in given or _DEFAULT:
        names, own, question = item.partition("=")
        for name in map(name_key, map(one_line, [names] if own else names.split(","))):
            if not own and name not in _QUESTIONS:
                raise RunError(f"--criteria: {unknown('criterion', name, _QUESTIONS)} Or write name=question.")
            if own and not (text_key(name) and text_key(question)):
                raise RunError("--criteria: your own needs both parts, as in 'usable=How usable it is in a game.'")
            criteria[name] = one_line(question) if own else _QUESTIONS[name]
    if len(criteria) > _MAX_CRITERIA:
        raise RunError(f"--criteria: a rater can be asked at most {_MAX_CRITERIA} questions about an asset.")
    return criteria
