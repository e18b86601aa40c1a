"""Text as LaTeX. Whatever a user's names hold, they stay text, and pdfLaTeX compiles them with no further package."""

import re
import textwrap
import unicodedata

from judge3d.core.text import one_line

_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
_GREEK_CAPITALS = "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
_MATHEMATICS = {
    "↓": r"\downarrow",
    "↑": r"\uparrow",
    "→": r"\rightarrow",
    "←": r"\leftarrow",
    "≤": r"\leq",
    "≥": r"\geq",
    "≈": r"\approx",
    "∞": r"\infty",
    "★": r"\star",
    "\N{MINUS SIGN}": "-",
    "\N{MULTIPLICATION SIGN}": r"\times",
}
for _letters, _case in ((_GREEK, "SMALL"), (_GREEK_CAPITALS, "CAPITAL")):
    for _name in _letters.split():
        _unicode_name = f"GREEK {_case} LETTER {_name.upper().replace('LAMBDA', 'LAMDA')}"
        _MATHEMATICS[unicodedata.lookup(_unicode_name)] = f"\\{_name}"

_ESCAPES = (
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    # After a row's end, these would be taken for its options. A grave accent would make a ligature.
    | {"[": "{[}", "]": "{]}", "*": "{*}", "`": r"\`{}"}
    | {"“": "``", "”": "''", '"': "''", "\N{EN DASH}": r"\textendash{}", "\N{EM DASH}": r"\textemdash{}"}
    | {sign: f"${command}$" for sign, command in _MATHEMATICS.items()}
)
_IN_PDFLATEX = "ßæÆœŒøØłŁ¡¿°±·µ¹²³½©®™§†‡…€£\N{LEFT SINGLE QUOTATION MARK}\N{RIGHT SINGLE QUOTATION MARK}"
_ACCENT_COMMANDS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


def in_latex(text: str) -> str:
    """Return text that LaTeX prints as it is written, apart from curly quotes."""
    text = unicodedata.normalize("NFC", one_line(text))
    text = re.sub(r'"([^"]*)"', "“\\1”", text)
    return re.sub(r"-(?=-)", "-{}", "".join(map(_character, text)))  # Two hyphens would make a dash.


def paragraph_in_latex(text: str) -> str:
    """Return the methods paragraph as LaTeX, with its sizes and powers set as such, and lines short enough to edit."""
    text = re.sub(r"(?<=\d) x (?=\d)", " \N{MULTIPLICATION SIGN} ", text)
    latex = re.sub(r"(?<=[\d)}]) ?\\textasciicircum\{\} ?(\d+(?:\.\d+)?)", r"$^{\1}$", in_latex(text))
    # A model's name or a digest is one long word, which would otherwise run into the margin.
    latex = re.sub(r"(?<=\w[/@])(?=\w{4})", r"\\allowbreak{}", latex)
    lines = textwrap.wrap(latex, 120, break_long_words=False, break_on_hyphens=False)
    return "\n".join([r"\begin{sloppypar}", *lines, r"\end{sloppypar}", ""])


def _character(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character.isascii() or character in _IN_PDFLATEX:
        return character
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENT_COMMANDS:
        return f"\\{_ACCENT_COMMANDS[accents[0]]}{{{letter}}}"
    # Only XeLaTeX and LuaLaTeX define \Umathchar. pdfLaTeX would stop at the character, so it gets its number.
    return rf"{{\ifdefined\Umathchar {character}\else [U+{ord(character):04X}]\fi}}"
