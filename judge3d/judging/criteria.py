"""Rubrics that ask about several criteria: of one asset, or of two side by side."""

from dataclasses import asdict, dataclass

from judge3d.core.text import one_line
from judge3d.judging.rubric import (
    Choice,
    Identity,
    Scale,
    Text,
    identity,
    read_answer,
    read_fields,
    read_template,
)
from judge3d.judging.templates import Template


@dataclass(frozen=True)
class CriteriaRubric(Identity):
    """With a `Scale`, one question covers all criteria. With a `Choice`, each has its own."""

    template: Template
    criteria: dict[str, str]
    answer: Scale | Choice
    reminder: str

    def questions(self, prompt: str) -> list[str]:
        if isinstance(self.answer, Scale):
            return [self.template.render(prompt=prompt, criteria=self.criteria)]
        quoted = one_line(prompt).replace('"', "'")
        texts = (text.replace("<PROMPT>", quoted) for text in self.criteria.values())
        return [self.template.render(prompt=prompt, criterion=text) for text in texts]


def load_criteria_rubric(name: str, task: str) -> CriteriaRubric:
    fields = read_fields(name, task, ["criteria", "answer"], ["reminder"])
    answer = read_answer(fields["answer"], task)
    assert not isinstance(answer, Text)
    criteria = {one_line(name): node.text() for name, node in fields["criteria"].fields().items()}
    if not criteria:
        raise fields["criteria"].error("name at least one criterion.")
    if task == "compare" and (answer.low, answer.high) != ((1, 3) if isinstance(answer, Scale) else (0, 1)):
        raise fields["answer"].error("a comparison's answer is a scale from 1 to 3, or options from 0 to 1 (left).")
    return CriteriaRubric(
        **asdict(identity(fields)),
        template=read_template(fields["template"], "all_criteria" if isinstance(answer, Scale) else "one_criterion"),
        criteria=criteria,
        answer=answer,
        reminder=fields["reminder"].text() if "reminder" in fields else "End with the line of digits.",
    )
