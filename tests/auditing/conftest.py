import pytest

from judge3d.auditing import copies, looking
from judge3d.shapes.damage import editing


@pytest.fixture(scope="package", autouse=True)
def small_copies():
    """Copies have few faces and samples, and are seen from only the front and the back, which keeps the tests quick."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(editing, "_FINEST_EDGE", 0.2)
        patch.setattr(copies, "_SAMPLES", 500)
        patch.setattr(looking, "_VIEWS", (0, 4))
        yield
