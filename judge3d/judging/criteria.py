"""Rubrics that ask about several criteria, either of one asset or of two side by side."""

from dataclasses import asdict, dataclass

from judge3d.core.protocols import Look
from judge3d.core.text import one_line
from judge3d.judging.looks import read_looks
from judge3d.judging.rubric import (
    Choice,
    Identity,
    Scale,
    Text,
    read_answer,
    read_fields,
    read_identity,
    read_template,
)
from judge3d.judging.templates import Template


@dataclass(frozen=True)
class CriteriaRubric(Identity):
    """A rubric that asks a vision judge about several criteria.

    `criteria` maps each criterion's name to its description. If the answer is a `Scale`, one question covers all
    criteria. If it is a `Choice`, there is a question for each criterion. The picture has a band for each of `looks`.
    """

    template: Template
    criteria: dict[str, str]
    answer: Scale | Choice
    reminder: str
    looks: tuple[Look, ...]

    def questions(self, prompt: str) -> list[str]:
        """Return the text of each question about an asset that was made for `prompt`."""
        if isinstance(self.answer, Scale):
            return [self.template.render(prompt=prompt, criteria=self.criteria)]
        quotable_prompt = one_line(prompt).replace('"', "'")
        return [
            self.template.render(prompt=prompt, criterion=description.replace("<PROMPT>", quotable_prompt))
            for description in self.criteria.values()
        ]


def load_criteria_rubric(name: str, task: str) -> CriteriaRubric:
    """Read a rubric whose `task` is "criteria" or "compare", from a file or by its bundled name."""
    fields = read_fields(name, task, required=["criteria", "answer"], optional=["reminder", "looks"])
    answer = read_answer(fields["answer"], task)
    assert not isinstance(answer, Text)
    criteria = {one_line(criterion): node.text() for criterion, node in fields["criteria"].fields().items()}
    if not criteria:
        raise fields["criteria"].error("name at least one criterion.")
    if isinstance(answer, Scale):
        template_kind = "all_criteria"
        comparison_range = (1, 3)
    else:
        template_kind = "one_criterion"
        comparison_range = (0, 1)
    if task == "compare" and (answer.low, answer.high) != comparison_range:
        raise fields["answer"].error(
            "a comparison needs either a scale from 1 to 3 (1 for left, 2 for right, 3 for a tie), "
            "or options whose values run from 0 (right is better) to 1 (left is better)."
        )
    return CriteriaRubric(
        **asdict(read_identity(fields)),
        template=read_template(fields["template"], template_kind),
        criteria=criteria,
        answer=answer,
        reminder=fields["reminder"].text() if "reminder" in fields else "End with the line of digits.",
        looks=read_looks(fields, default=("unlit", "normal")),
    )
