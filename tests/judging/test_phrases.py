"""The parts of a prompt."""

import pytest

from judge3d.judging.phrases import parts_of


@pytest.mark.parametrize("prompt", ["\N{CAT}\N{TOP HAT}", "?!", "", ",", "A DSLR photo of \N{CAT}"])
def test_a_prompt_without_words_has_no_parts(prompt):
    assert parts_of(prompt) == {}
