"""Rubric files."""

import math
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from judge3d.core.bundled import bundled
from judge3d.core.digests import SHORT, digest_json
from judge3d.core.errors import RunError, unknown
from judge3d.core.text import name_key, one_line, words
from judge3d.io.documents.trees import Node, check_format, read_yaml
from judge3d.judging.templates import Template

FORMAT = 1
# The fusing judge must not see the prompt, or it would describe what was asked for and not what was made.
_EXAMPLES: dict[str, dict[str, object]] = {
    "fuse": {"captions": ["a cat"] * 12},
    "grade": {"prompt": "a cat", "caption": "a cat"},
    "each_word": {"word": "cat", "caption": "a cat"},
    "all_criteria": {"prompt": "a cat", "criteria": {"overall": "how good it is"}},
    "one_criterion": {"prompt": "a cat", "criterion": "how good it is"},
    "vqa": {"text": "a cat"},
    "generate": {"description": "one object", "examples": ["A cat"] * 3, "theme": "pets", "aspect": "size", "count": 5},
}
_REQUIRED = ("id", "version", "task", "template")


@dataclass(frozen=True)
class Text:
    """The judge writes a caption."""


@dataclass(frozen=True)
class Scale:
    """The judge writes a number."""

    low: float
    high: float


@dataclass(frozen=True)
class Choice:
    """The grade is the mean of the options' values, weighted by the judge's probabilities."""

    options: dict[str, float]

    @property
    def low(self) -> float:
        return min(self.options.values())

    @property
    def high(self) -> float:
        return max(self.options.values())


@dataclass(frozen=True)
class EachWord:
    """A further question for each word of the prompt. The mean of its answers is half of the grade."""

    template: Template
    skip: frozenset[str]

    def questions(self, prompt: str, caption: str) -> dict[str, str]:
        return {
            word: self.template.render(word=word, caption=caption) for word in words(prompt) if word not in self.skip
        }


@dataclass(frozen=True)
class Identity:
    id: str
    version: str
    digest: str

    @property
    def label(self) -> str:
        return f"{self.id}/{self.version}@{self.digest[:SHORT]}"


@dataclass(frozen=True)
class Rubric(Identity):
    answer: Text | Scale | Choice
    reminder: str
    omit: tuple[re.Pattern[str], ...]
    template: Template
    each_word: EachWord | None

    def question(self, **values: object) -> str:
        return self.template.render(**values)

    def trimmed(self, caption: str) -> str:
        for pattern in self.omit:
            caption = pattern.sub("", caption)
        return one_line(caption)


def read_fields(name: str, task: str, required: Sequence[str], optional: Sequence[str] = ()) -> dict[str, Node]:
    """`name` is a file, a bundled id (for its newest version), or a bundled `id.vN`."""
    root = read_yaml(_locate(name))
    written_task = root.fields().get("task")
    if written_task and name_key(written_task.text()) != task:
        raise written_task.error(f"a rubric with `task: {task}` is needed here.")
    fields = root.fields((*_REQUIRED, *required, *optional, "format"), (*_REQUIRED, *required))
    check_format(fields, FORMAT)
    return fields


def identity(fields: dict[str, Node]) -> Identity:
    digest = digest_json({key: node.plain() for key, node in fields.items() if key != "format"})
    return Identity(one_line(fields["id"].text()), one_line(fields["version"].text()), digest)


def load_rubric(name: str, task: str) -> Rubric:
    fields = read_fields(name, task, ["answer"], ["reminder", "omit", *(["each_word"] if task == "grade" else [])])
    return Rubric(
        **asdict(identity(fields)),
        answer=read_answer(fields["answer"], task),
        reminder=fields["reminder"].text() if "reminder" in fields else "Reply with the answer alone.",
        omit=tuple(map(read_pattern, fields["omit"].items())) if "omit" in fields else (),
        template=read_template(fields["template"], task),
        each_word=_each_word(fields["each_word"]) if "each_word" in fields else None,
    )


def _locate(name: str) -> Path:
    if Path(name).expanduser().is_file():
        return Path(name).expanduser()
    names = {}
    for path in sorted(bundled("rubrics").values(), key=lambda path: int(path.stem.rpartition(".v")[2])):
        names[path.stem] = names[path.stem.rpartition(".v")[0]] = path
    if name.removesuffix(".yaml") not in names:
        raise RunError(f"{unknown('rubric', name, sorted(names))} Or give the path of a rubric file.")
    return names[name.removesuffix(".yaml")]


def read_template(node: Node, task: str) -> Template:
    expected = _EXAMPLES[task]
    template = Template(node.text(), node.place)
    for name in sorted(template.variables - expected.keys()):
        raise node.error(unknown("variable", name, expected))
    for name in sorted(expected.keys() - template.variables - ({"prompt"} if task == "one_criterion" else set())):
        raise node.error(f"the template never uses {{{{ {name} }}}}.")
    template.render(**expected)
    return template


def _each_word(node: Node) -> EachWord:
    fields = node.fields(("template", "skip"), ("template",))
    skip = words(fields["skip"].text()) if "skip" in fields else []
    return EachWord(read_template(fields["template"], "each_word"), frozenset(skip))


def read_answer(node: Node, task: str) -> Text | Scale | Choice:
    kind = node.fields(("type", "low", "high", "options"), ("type",))["type"]
    kinds = ("text",) if task == "fuse" else ("scale", "choice")
    if kind.text() not in kinds:
        raise kind.error(unknown("answer type", kind.text(), kinds))
    answer: Scale | Choice
    if kind.text() == "text":
        return Text()
    if kind.text() == "scale":
        fields = node.fields(("type", "low", "high"), ("low", "high"))
        answer = Scale(_number(fields["low"]), _number(fields["high"]))
    else:
        options = node.fields(("type", "options"), ("options",))["options"].fields()
        answer = Choice({word: _number(value) for word, value in options.items()})
    if (isinstance(answer, Choice) and not answer.options) or answer.low >= answer.high:
        raise node.error("the answers must range from a low value to a higher one.")
    return answer


def _number(node: Node) -> float:
    try:
        if math.isfinite(number := float(node.text())):
            return number
    except ValueError:
        pass
    raise node.error(f"{node.text()!r} is not a number.")


def read_pattern(node: Node) -> re.Pattern[str]:
    try:
        return re.compile(node.text(), re.IGNORECASE)
    except re.error as error:
        raise node.error(f"this is not a regular expression: {error}.") from error
