import pytest
from builders import RED, saved, write

from tests.metrics.eggs import BALLS, egg


@pytest.fixture
def study(fakes):
    """Write a suite of three balls, their references in truth/, and the assets of two methods.

    The method `near` has the right colours and almost the right shape. The method `far` makes a red egg every time.
    """
    write("suite.txt", "\n".join(BALLS))
    for prompt, colour in BALLS.items():
        saved(f"truth/{prompt.lower().replace(' ', '_')}.ply", egg(1, colour))
        saved(f"assets/near/{prompt}.ply", egg(1.02, colour))
        saved(f"assets/far/{prompt}.ply", egg(1.3, RED))
