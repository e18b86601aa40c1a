"""The fonts of a figure's labels. Typst brings its own, and takes other scripts from those that are installed."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import typst

from judge3d.core.errors import RunError, nearest

_DEFAULT_FAMILY = "Libertinus Serif"


class Fonts:
    """The `families` to use in order of preference, and all that are `available`.

    Args:
        choices: The names of installed fonts, or the paths of fonts' files.
    """

    def __init__(self, choices: Sequence[str]) -> None:
        paths = {choice: Path(choice).expanduser() for choice in choices}
        files = {choice: path for choice, path in paths.items() if path.is_file()}
        self.available = typst.Fonts(font_paths=[path.parent for path in files.values()])
        chosen = [self._family_in(files[choice]) if choice in files else self._named(choice) for choice in choices]
        self.families = [*chosen, _DEFAULT_FAMILY]

    def require(self, texts: Iterable[str]) -> None:
        """Raise RunError if no font has a character of these texts, which would be printed as a box."""
        texts = list(dict.fromkeys(texts))
        if self._can_show(" ".join(texts)):
            return
        text = next((text for text in texts if not self._can_show(text)), texts[0])
        character = next((character for character in text if not self._can_show(character)), text)
        raise RunError(
            f"no font on this machine has the character {character!r} of {text!r}. Name a font's file with --font, or "
            "install one. On Debian or Ubuntu: apt-get install fonts-noto-core fonts-noto-cjk fonts-noto-color-emoji."
        )

    def _can_show(self, text: str) -> bool:
        # An ordinary PDF gets a box for a character that no font has, but PDF/A forbids that.
        try:
            typst.compile(
                b"#sys.inputs.text", font_paths=self.available, sys_inputs={"text": text}, pdf_standards="a-2b"
            )
        except typst.TypstError:
            return False
        return True

    def _named(self, name: str) -> str:
        families = {family.casefold(): family for family in self.available.families()}
        if name.casefold() not in families:
            similar = nearest(name, families.values()) or "New Computer Modern"
            raise RunError(
                f"--font: {name!r} is neither a file nor the name of an installed font, such as {similar!r}."
            )
        return families[name.casefold()]

    def _family_in(self, file: Path) -> str:
        for font in self.available.fonts():
            if font.path and Path(font.path).resolve() == file.resolve():
                return font.family
        raise RunError(f"--font: {file} is not a TrueType or OpenType font.")
