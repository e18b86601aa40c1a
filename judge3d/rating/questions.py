"""What raters are asked, and the answers that they can give."""

from collections.abc import Sequence

from judge3d.core.errors import RunError, unknown
from judge3d.core.text import name_key, one_line, text_key

OPTIONS = {
    "scale": ("Very poor", "Poor", "Fair", "Good", "Very good"),
    "pair": ("Left is better", "Right is better", "Cannot tell"),
}
"""Each mode offers these options. An answer is an option's number, from 1, which is also its key on the keyboard."""
_QUESTIONS = {
    "alignment": "How well it matches the text: the objects, their colours and features, and how they are arranged.",
    "quality": "How good it is as a 3D object, seen from every side.",
    "geometry": "How sound its shape is: complete and clean, with no extra faces, limbs or floating pieces.",
    "texture": "How good its surface looks: sharp, believable and free of noise or seams.",
    "overall": "How good it is, all things considered, as an answer to the text.",
}
_DEFAULT_CRITERIA = ("alignment", "quality")
_ABOUT_THE_TEXT = ("alignment", "overall")
_MAX_CRITERIA = 10


def parse_criteria(given: Sequence[str], has_prompts: bool = True) -> dict[str, str]:
    """Return the question for each criterion that the values of --criteria ask for.

    A value is either `name=question`, or names of built-in criteria with commas between them.
    """
    criteria: dict[str, str] = {}
    for item in given or [name for name in _DEFAULT_CRITERIA if has_prompts or name not in _ABOUT_THE_TEXT]:
        if "=" in item:
            name, question = _custom_criterion(item)
            criteria[name] = question
        else:
            criteria.update(_built_in_criteria(item))
    for name in _ABOUT_THE_TEXT:
        if not has_prompts and criteria.get(name) == _QUESTIONS[name]:
            raise RunError(f"--criteria: {name} asks about the prompt, and this run has none. Choose another.")
    if len(criteria) > _MAX_CRITERIA:
        raise RunError(f"--criteria: a rater can be asked at most {_MAX_CRITERIA} questions about an asset.")
    return criteria


def _custom_criterion(item: str) -> tuple[str, str]:
    """Return the name and the question in `name=question`."""
    typed_name, _, question = item.partition("=")
    name = name_key(one_line(typed_name))
    if not text_key(name) or not text_key(question):
        raise RunError(
            "--criteria: a custom criterion needs both a name and a question, "
            "as in 'usable=How usable it is in a game.'"
        )
    return name, one_line(question)


def _built_in_criteria(item: str) -> dict[str, str]:
    """Return the question for each name in a list such as "geometry,texture"."""
    criteria = {}
    for typed_name in item.split(","):
        name = name_key(one_line(typed_name))
        if name not in _QUESTIONS:
            raise RunError(
                f"--criteria: {unknown('criterion', name, _QUESTIONS)} To ask something else, write name=question."
            )
        criteria[name] = _QUESTIONS[name]
    return criteria
