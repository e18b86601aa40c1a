"""The rubric with which a model is asked for new prompts."""

import random
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from judge3d.io.documents.trees import Node
from judge3d.judging.rubric import Identity, identity, read_fields, read_pattern, read_template
from judge3d.judging.templates import Template

PER_REQUEST = 5


@dataclass(frozen=True)
class Level:
    """A kind of prompt. A candidate must match `require`, and must not match `forbid`."""

    description: str
    examples: list[str]
    require: re.Pattern[str] | None = None
    forbid: re.Pattern[str] | None = None

    def admits(self, prompt: str) -> bool:
        return bool(not self.require or self.require.search(prompt)) and not (
            self.forbid and self.forbid.search(prompt)
        )


@dataclass(frozen=True)
class ProposingRubric(Identity):
    template: Template
    groups: dict[str, Level]
    themes: list[str]
    aspects: list[str]
    form: re.Pattern[str] | None

    def questions(self, level: Level, seed: str) -> Iterator[str]:
        """Decoding is deterministic, so variety comes from the questions: each theme, with each aspect in turn."""
        shuffler = random.Random(seed)
        themes, aspects = (shuffler.sample(items, len(items)) for items in (self.themes, self.aspects))
        for turn in range(len(aspects)):
            for index, theme in enumerate(themes):
                values = {"description": level.description, "examples": level.examples, "count": PER_REQUEST}
                yield self.template.render(theme=theme, aspect=aspects[(turn + index) % len(aspects)], **values)


def load_proposing_rubric(name: str) -> ProposingRubric:
    fields = read_fields(name, "generate", ["groups", "themes", "aspects"], ["form"])
    return ProposingRubric(
        **asdict(identity(fields)),
        template=read_template(fields["template"], "generate"),
        groups={group: _level(node) for group, node in fields["groups"].fields().items()},
        themes=_texts(fields["themes"]),
        aspects=_texts(fields["aspects"]),
        form=read_pattern(fields["form"]) if "form" in fields else None,
    )


def _level(node: Node) -> Level:
    fields = node.fields(("description", "examples", "require", "forbid"), ("description",))
    patterns = {key: read_pattern(fields[key]) for key in ("require", "forbid") if key in fields}
    return Level(fields["description"].text(), _texts(fields["examples"]) if "examples" in fields else [], **patterns)


def _texts(node: Node) -> list[str]:
    if not node.items():
        raise node.error("this list is empty.")
    return [item.text() for item in node.items()]
