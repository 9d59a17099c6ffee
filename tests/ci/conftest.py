import copy
import shutil

import pytest

from ci.forge import Forge
from workbench import POSTAGE, WEAK_TESTS


@pytest.fixture(scope="session")
def built():
    return []


@pytest.fixture
def forge(tmp_path, tmp_path_factory, built):
    """A copy of one that is built at first use, when the test's environment is in place."""
    if not built:
        built.append(Forge(tmp_path_factory.mktemp("original") / "forge").propose(POSTAGE, WEAK_TESTS))
    forge = copy.copy(built[0])
    forge.root = shutil.copytree(forge.root, tmp_path / "forge")
    return forge
