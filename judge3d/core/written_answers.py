"""Telling a judge's answer from the reasoning and the markup around it.

Every family of models has its own markers, so they are known by their shape and not from a list. A marker is a control
token, such as `<|end|>`, or a tag, such as `<b>` or `[/INST]`. Two markers with the same name enclose a block. Only the
name can tell `<think>4</think>` from `<answer>4</answer>`, so a name that speaks of reasoning or of an answer is
believed. Where the names say nothing, the answer is what comes last.

Text that is set aside is overwritten with HIDDEN, so that every position still counts from the start of the reply.
"""

import re
from dataclasses import dataclass

HIDDEN = "\0"
_MARKER = re.compile(
    r"(?P<control><[|\uff5c][^<>\s]{1,40}>|<[^<>\s]{1,40}[|\uff5c]>)"
    r"|</?[A-Za-z][\w:-]{0,40}>|\[/?[A-Z][A-Z_]{1,40}\]|\u25c1/?\w{1,40}\u25b7"
)
_REASONING_NAME = re.compile(r"think|thought|reason|analy[sz]|reflect|scratch")
_ANSWER_NAME = re.compile(r"answer|final|box|solution|response|result|output|grade|score|verdict|caption")
_OPENING_WORDS = frozenset(("begin", "start", "of"))
_CHANNEL = re.compile(r"[a-z]+(?=<|\n|$)")
_USERS_TURN = re.compile(r"<[|\uff5c]user[|\uff5c]>|<\|?\w*start\w*\|?>user(?=[<\n])", re.IGNORECASE)
_LATEX_BOX = re.compile(r"\\boxed\{(?:\\[a-z]+\{)?(?P<answer>[^{}]*)\}+")
_RUN_IN_CHANNEL = re.compile(r"[a-z]+(?=[A-Z\n])")
_SECOND_NUMBER = re.compile(r"[ $*(]*(?:/|-|or|to|out of) *\d")
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")


@dataclass(frozen=True)
class _Marker:
    """A control token or a tag.

    Attributes:
        name: What the two ends of a block have in common, such as "box" for `<|begin_of_box|>`.
        says: The name, and any channel that a control token selects, as in `<|channel|>analysis`.
    """

    start: int
    end: int
    name: str
    says: str
    closes: bool
    is_control: bool


@dataclass(frozen=True)
class WrittenAnswer:
    """The part of a reply that is meant for the reader. Both texts are as long as the reply.

    Attributes:
        text: The reply, with its reasoning and its markers hidden.
        marked: Only the passage that the judge marked as its answer, if it marked just one.
    """

    text: str
    marked: str | None = None

    @property
    def readings(self) -> list[str]:
        """The texts in which to look for a verdict, of which a marked passage comes first."""
        return [self.text] if self.marked is None else [self.marked, self.text]

    @property
    def is_empty(self) -> bool:
        return not _LETTER_OR_DIGIT.search(self.text)


def written_answer(reply: str, echoed: str = "") -> WrittenAnswer:
    """Return the answer in a reply. It is empty if the reply ends within its reasoning.

    `echoed` is the user's text that the question quoted. The answer is also empty if a marker that would shape it
    occurs in that text, because the judge may only be quoting it.
    """
    characters = list(reply)
    markers = _markers(reply)
    _hide(characters, 0, _end_of_run_in_reasoning(reply))
    if turn := _USERS_TURN.search(reply):  # A model that is not stopped in time invents more questions and answers.
        _hide(characters, turn.start(), len(reply))
    remaining = _hide_reasoning(characters, markers)
    blocks, lone = _paired(remaining)
    # A lone opening tag, such as the <sks> of a personalised prompt, is ordinary text unless it ends the reply.
    end = len(reply.rstrip())
    in_text = {marker for marker in lone if not (marker.is_control or marker.closes or marker.end == end)}
    markup = [marker for marker in markers if marker not in in_text]
    boxes = list(_LATEX_BOX.finditer("".join(characters)))
    shaping = [reply[marker.start : marker.end] for marker in markup] + [box[0] for box in boxes]
    if any(mark in echoed for mark in shaping):
        return WrittenAnswer(HIDDEN * len(reply))

    for marker in markup:
        _hide(characters, marker.start, marker.end)
    for box in boxes:
        _hide(characters, box.start(), box.start("answer"))
        _hide(characters, box.end("answer"), box.end())
    _hide(characters, 0, _start_of_last_part("".join(characters), blocks, lone))
    text = "".join(characters)

    passages = [(opening.end, closing.start) for opening, closing in blocks if _ANSWER_NAME.search(opening.says)]
    return WrittenAnswer(text, _only_passage(text, passages + [box.span("answer") for box in boxes]))


def without_markers(text: str) -> str:
    """Return the text with everything that has the shape of a marker hidden."""
    return _MARKER.sub(lambda marker: HIDDEN * len(marker[0]), text)


def _markers(reply: str) -> list[_Marker]:
    markers = []
    for match in _MARKER.finditer(reply):
        words = re.findall(r"[a-z0-9]+", match[0].lower())
        name = " ".join(word for word in words if word != "end" and word not in _OPENING_WORDS)
        is_control = bool(match["control"])
        closes_with_bar = is_control and match[0][1].isalnum()
        closes = "/" in match[0] or "end" in words or closes_with_bar
        says, end = name, match.end()
        channel = _CHANNEL.match(reply, end) if is_control and not closes else None
        if channel and (_REASONING_NAME.match(channel[0]) or _ANSWER_NAME.fullmatch(channel[0])):
            says, end = f"{name} {channel[0]}", channel.end()
        markers.append(_Marker(match.start(), end, name, says, closes, is_control))
    return markers


def _end_of_run_in_reasoning(reply: str) -> int:
    """Return where the answer starts if a server has removed the control tokens, but left the channels' names.

    Such a reply reads "analysisIt is a cat.assistantfinalYes". If nothing shows where its reasoning ends, there is no
    answer, unless a single line follows the name.
    """
    channel = _RUN_IN_CHANNEL.match(reply)
    if not channel or not _REASONING_NAME.match(channel[0]):
        return 0
    _, last_channel, answer = reply.rpartition("assistantfinal")
    if last_channel:
        return len(reply) - len(answer)
    marker = _MARKER.search(reply)
    if marker and _LETTER_OR_DIGIT.search(without_markers(reply), marker.end()):
        return marker.start()
    rest = reply[channel.end() :]
    return channel.end() if rest.startswith("\n") and "\n" not in rest.strip() else len(reply)


def _hide_reasoning(characters: list[str], markers: list[_Marker]) -> list[_Marker]:
    """Hide each block whose name speaks of reasoning, and return the markers outside those blocks."""
    remaining: list[_Marker] = []
    opening = None
    last_lone_end = 0
    lone_tokens = {marker for marker in _paired(markers)[1] if marker.is_control and marker.says == marker.name}
    for marker in markers:
        if opening is not None and {opening, marker} <= lone_tokens:  # One follows the other: <|think|>Hmm<|answer|>
            _hide(characters, opening.start, marker.start)
            opening = None
        if opening is not None and marker.name != opening.name:
            continue
        is_reasoning = _REASONING_NAME.search(marker.says)
        if opening is not None:
            _hide(characters, opening.start, marker.end)
            opening = marker if is_reasoning and not marker.closes else None
            if opening is None and not marker.closes:
                remaining.append(marker)  # It selects the next channel.
        elif not is_reasoning:
            remaining.append(marker)
        elif marker.closes:  # The chat template opened the block, before the reply began.
            last_lone_end = marker.end
            remaining.clear()
        else:
            opening = marker
    _hide(characters, 0, last_lone_end)
    if opening is not None:
        _hide(characters, opening.start, len(characters))
    return remaining


def _paired(markers: list[_Marker]) -> tuple[list[tuple[_Marker, _Marker]], list[_Marker]]:
    """Return the opening and the closing marker of each block, and the markers that have no partner."""
    blocks = []
    unclosed: dict[str, _Marker] = {}
    for marker in markers:
        if marker.says != marker.name:
            continue  # A channel lasts until the next one is selected.
        if not marker.closes:
            unclosed[marker.name] = marker
        elif marker.name in unclosed:
            blocks.append((unclosed.pop(marker.name), marker))
    partners = {marker for block in blocks for marker in block}
    return blocks, [marker for marker in markers if marker not in partners]


def _start_of_last_part(text: str, blocks: list[tuple[_Marker, _Marker]], lone: list[_Marker]) -> int:
    """Return where the last part of a reply starts.

    A part ends at a lone control token or closing tag, and after a block that opens the reply without being named as
    the answer. A part without words does not count, unless it is named as the answer.
    """
    positions = [match.start() for match in _LETTER_OR_DIGIT.finditer(text)]
    if not positions:
        return 0
    first_word, last_word = positions[0], positions[-1]
    starts = [0]
    for marker in lone:
        selects_answer = marker.is_control and not marker.closes and _ANSWER_NAME.search(marker.says)
        divides = (marker.is_control or marker.closes) and marker.end <= last_word
        if selects_answer or divides:
            starts.append(marker.end)
    for opening, closing in blocks:
        encloses_opening_words = opening.start < first_word and closing.end <= last_word
        sentence_goes_on = not opening.is_control and text[closing.end : closing.end + 1] in " ,.:"
        if encloses_opening_words and not sentence_goes_on and not _ANSWER_NAME.search(opening.says):
            starts.append(closing.end)
    return max(starts)


def _only_passage(text: str, passages: list[tuple[int, int]]) -> str | None:
    """Return the text with all but the innermost passage hidden.

    Return None if the passages do not lie within each other, or if the sentence goes on as in "4/10" or "3 or 4".
    """
    if not passages:
        return None
    start = max(start for start, _ in passages)
    end = min(end for _, end in passages)
    if start >= end or _SECOND_NUMBER.match(text[end:].replace(HIDDEN, "")):
        return None
    return HIDDEN * start + text[start:end] + HIDDEN * (len(text) - end)


def _hide(characters: list[str], start: int, end: int) -> None:
    characters[start:end] = HIDDEN * (end - start)
