"""Writing a question in a chat model's own format, so that the model's next token begins its answer."""

import re
from typing import Any

_THINKING_SWITCHES = {"enable_thinking": r"\benable_thinking\b", "thinking": r"\b(if|not|and|or) thinking\b"}
"""Each switch is passed only to a template that reads it in this way, since any other would cause a warning."""
_ANSWER = "judge3d-answer"
_OPEN_THOUGHT = re.compile(r"<([\w:]*think\w*)>\s*$")

Content = str | list[dict[str, str]]


def prompt_text(formatter: Any, content: Content) -> str:
    """Return one user message and the start of the reply, with thinking off. `formatter` holds the chat template."""
    question = [{"role": "user", "content": content}]
    switches = _thinking_switches(formatter.chat_template)
    prompt = str(formatter.apply_chat_template(question, add_generation_prompt=True, tokenize=False, **switches))

    # Some models have no switch. Their templates still show what lies before an answer that took no thought, such as
    # an empty thought or the name of a channel.
    answer: Content = _ANSWER if isinstance(content, str) else [{"type": "text", "text": _ANSWER}]
    exchange = [*question, {"role": "assistant", "content": answer}]
    before_answer = str(formatter.apply_chat_template(exchange, tokenize=False, **switches)).rpartition(_ANSWER)[0]
    if before_answer.startswith(prompt) and before_answer.removeprefix(prompt).strip():
        prompt = before_answer

    if thought := _OPEN_THOUGHT.search(prompt):
        prompt += f"\n</{thought[1]}>\n\n"
    return prompt


def _thinking_switches(template: str | dict[str, str]) -> dict[str, bool]:
    return {name: False for name, use in _THINKING_SWITCHES.items() if re.search(use, str(template))}
