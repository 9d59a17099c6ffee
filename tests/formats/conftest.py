import io
import json
import sys
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import jsonschema
import pytest

from tracegate import Report, formats
from workbench import POSTAGE, STARTER, WEAK_TESTS, Project

SCHEMAS = Path(sys.prefix, "share/schemas")
GREETING = {
    "post/grüße, 100%.py": "\ufeffdef greet(name):\r\n    return '🙂' + name".encode(),
    "post/old.py": "# coding: latin-1\ndef accent():\n    return 'é'\n".encode("latin-1"),
}


class Judged(NamedTuple):
    project: Project
    report: Report

    def written(self, name, **changes):
        stream = io.StringIO()
        with chdir(self.project.root):
            formats.write(name, self.report.model_copy(update=changes), stream)
        return stream.getvalue()


@pytest.fixture(scope="session")
def checked():
    return []


@pytest.fixture
def failed(tmp_path_factory, checked):
    """One real check, made at first use, when the test's environment is in place."""
    if not checked:
        project = Project(tmp_path_factory.mktemp("failed") / "post").commit(STARTER)
        checked.append(Judged(project, project.write(POSTAGE, WEAK_TESTS, GREETING).check()))
    return checked[0]


@pytest.fixture
def validator():
    def load(name):
        if not (SCHEMAS / name).is_file():
            pytest.skip(f"{SCHEMAS / name} is missing; .ci/run fetches it")
        schema = json.loads((SCHEMAS / name).read_bytes())
        return jsonschema.validators.validator_for(schema)(schema, format_checker=jsonschema.FormatChecker())

    return load
