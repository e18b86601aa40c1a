"""The rubric with which a model is asked for new prompts."""

import random
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass

from judge3d.io.documents.trees import Node
from judge3d.judging.rubric import Identity, read_fields, read_identity, read_pattern, read_template
from judge3d.judging.templates import Template

PER_REQUEST = 5


@dataclass(frozen=True)
class Level:
    """A kind of prompt, such as one that names a single object."""

    description: str
    examples: list[str]
    require: re.Pattern[str] | None = None
    forbid: re.Pattern[str] | None = None

    def admits(self, prompt: str) -> bool:
        """Return whether a candidate prompt matches `require` and does not match `forbid`."""
        if self.require is not None and not self.require.search(prompt):
            return False
        return self.forbid is None or not self.forbid.search(prompt)


@dataclass(frozen=True)
class ProposingRubric(Identity):
    """A rubric that asks a model to propose prompts.

    `groups` holds the kind of prompt that belongs in each group. Every candidate must match `form`, if there is one.
    """

    template: Template
    groups: dict[str, Level]
    themes: list[str]
    aspects: list[str]
    form: re.Pattern[str] | None

    def questions(self, level: Level, seed: str) -> Iterator[str]:
        """Yield a request for prompts of one level for every pair of a theme and an aspect, in a shuffled order.

        Decoding is deterministic, so all variety must come from the questions.
        """
        shuffler = random.Random(seed)
        themes = shuffler.sample(self.themes, len(self.themes))
        aspects = shuffler.sample(self.aspects, len(self.aspects))
        for shift in range(len(aspects)):
            for index, theme in enumerate(themes):
                yield self.template.render(
                    theme=theme,
                    aspect=aspects[(shift + index) % len(aspects)],
                    description=level.description,
                    examples=level.examples,
                    count=PER_REQUEST,
                )


def load_proposing_rubric(name: str) -> ProposingRubric:
    """Read a rubric whose task is "generate", from a file or by its bundled name."""
    fields = read_fields(name, "generate", required=["groups", "themes", "aspects"], optional=["form"])
    return ProposingRubric(
        **asdict(read_identity(fields)),
        template=read_template(fields["template"], "generate"),
        groups={group: _read_level(node) for group, node in fields["groups"].fields().items()},
        themes=_read_texts(fields["themes"]),
        aspects=_read_texts(fields["aspects"]),
        form=read_pattern(fields["form"]) if "form" in fields else None,
    )


def _read_level(node: Node) -> Level:
    fields = node.fields(("description", "examples", "require", "forbid"), required=("description",))
    return Level(
        require=read_pattern(fields["require"]) if "require" in fields else None,
        forbid=read_pattern(fields["forbid"]) if "forbid" in fields else None,
        description=fields["description"].text(),
        examples=_read_texts(fields["examples"]) if "examples" in fields else [],
    )


def _read_texts(node: Node) -> list[str]:
    if not node.items():
        raise node.error("this list is empty. Give it at least one entry.")
    return [item.text() for item in node.items()]
