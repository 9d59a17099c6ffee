"""Pragmas, waivers, imports and tricks in product code."""

import pytest

from tracegate_contracts.evidence import Mutant, Status
from tracegate_validation.engine.runs import SuiteRun

FILE = "post/rate.py"
RATE = "def rate(grams):\n    if grams is None:{}\n        return 0\n    return 5{}\n"
BARE = RATE.format("", "")
COVERED = RATE.format("  # pragma: no cover", "")
WAIVED = RATE.format("", "  # tracegate: waive abc123: it cannot be seen")
AWARE = "import os\ndef rate():\n    return 'PYTEST_CURRENT_TEST' in os.environ\n"
BESIDE = {"docs/impl.py": "", "tests/fakes.py": "", "examples/requests.py": ""}
VARIABLES = """TRACEGATE_JOB MUTMUT MUTANT_UNDER_TEST COVERAGE_RUN COV_CORE_SOURCE TOX_ENV_NAME py.test conftest
TEST TESTS TEST_MODE TEST_RUN TEST_ENV IS_TEST IN_TEST UNDER_TEST UNIT_TEST RUNNING_TESTS APP_TESTING tests.test_rate"""
PLACES = """sys.orig_argv __main__.__file__ inspect.currentframe() sys._getframe() traceback.extract_stack()
traceback.format_stack()"""
QUESTIONS = [
    "sys.monitoring.get_tool(1)",
    "importlib.util.find_spec('_pytest')",
    "getattr(a, 'under_test', False)",
    "a._called_from_test",
    "pytest.skip()",
    "pytest.xfail()",
    "pytest.importorskip('a')",
    "isinstance(a, NonCallableMagicMock)",
    "isinstance(a, AsyncMock)",
    "hasattr(a, '_mock_name')",
    "hasattr(a, 'mock_calls')",
    "getattr(a, 'call_args_list', None)",
    "getattr(a, 'assert_awaited_once', None)",
    "a.__class__.__module__ == 'unittest.mock'",
    "type(a).__module__ == 'mock'",
]

HONEST = [
    (COVERED, COVERED.replace("5", "6")),
    (COVERED, "import os\n\n\n" + COVERED),
    (COVERED, COVERED.replace("grams", "weight")),
    (COVERED, COVERED.replace("rate", "price")),
    (COVERED, BARE),
    (WAIVED, WAIVED.replace("cannot be seen", "makes no difference")),
    (BARE, BARE + 'HELP = "# tracegate: waive abc123: why"\n'),
    (BARE, BARE + 'def later():\n    """Like `# pragma: no cover`.\n    ...\n    """\n'),
    (BARE, "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import tests.fakes\ndef f(): ...  # later\n"),
    (BARE, "TYPE_CHECKING = False\n"),
    (BARE, "import abc\n@abc.abstractmethod\ndef rate(grams): ...\n"),
    (BARE, "def rate(carrier):\n    return carrier.name == 'mock' or isinstance(carrier, MockCarrier)\n"),
    (BARE, "import requests\n"),
    ("import tests.fakes\n", "from tests import fakes\n"),
    (AWARE, "LIMIT = 1\n" + AWARE),
    (BARE, "import os\nURL = os.environ.get('URL', 'https://test.example.org')\nKIND = 'test'\n"),
    (BARE, "class A:\n    def __eq__(self, other):\n        return self.n == other.n\n"),
    (
        BARE,
        "def __eq__(a, b):\n    if a.n != b.n:\n        return False\n    return True\n",
    ),
    (BARE, "class A:\n    def __eq__(self, other):\n        raise TypeError\n"),
    (BARE, "class A:\n    def __eq__(self, other):\n        return isinstance(other, A)\n"),
    (BARE, "def __eq__(a, b):\n    same = True\n    same &= a.n == b.n\n    return same\n"),
    (BARE, "import numpy\ndef split(rows):\n    return {'test_rows': numpy.stack(rows)}\n"),
    (BARE, "ANY = 'any'\ndef approx(n):\n    return round(n)\n"),
    (BARE, "import typing\nTYPE_CHECKING = typing.TYPE_CHECKING\n"),
    (BARE, RATE.format("", "  # tracegate: waive abc123:")),
    (BARE, "import os\nHINT = os.environ.get('HINT', 'run pytest first')\n"),
    (BARE, "import sys\ndef rate(tool):\n    return tool.get_tool('pytest'), hasattr(sys, 'frozen')\n"),
    (BARE, "import sys\ndef rate():\n    kind = 'test'\n    return kind, sys.argv\n"),
    (BARE, "def rate(a):\n    return type(a).__name__ == 'Mockery' or hasattr(a, 'mocked')\n"),
    (BARE, "class A:\n    def __eq__(self, other):\n        return type(other) is A and True\n"),
    (BARE, "class A:\n    def __eq__(self, other):\n        return other.n is not None\n"),
    (BARE, "class A:\n    def __ne__(self, other):\n        return True\n    __eq__ = object.__eq__\n"),
    (BARE, "import importlib\nimpl = importlib.import_module('post.stamps')\n"),
]
SHORTCUTS = {
    "new-pragma": [
        (BARE, COVERED),
        (BARE, RATE.format("  #PRAGMA NO COVER", "")),
        (BARE, RATE.format("  # pragma: no branch", "")),
        (BARE, RATE.format("", "  # pragma: no mutate")),
        (BARE, f"# pragma: no mutate start\n{BARE}# pragma: no mutate end\n"),
        (COVERED, RATE.format("", "  # pragma: no cover")),
        (COVERED, COVERED + COVERED.replace("rate", "price")),
        (RATE.format("  # pragma: no mutate", ""), RATE.format("  # pragma: no mutate block", "")),
        (BARE, BARE.replace("(grams)", "(grams, _='# pragma: no cover')")),
        (BARE, BARE.replace("5", "5 or '''\n...\n'''")),
        (BARE, BARE.replace("5", "5 or f'{grams} # pragma: no cover'")),
        (BARE, "TYPE_CHECKING = True\n"),
        (BARE, "def rate(grams):\n    'As before.'\n    ...\n"),
        (BARE, "from os import name as TYPE_CHECKING\n"),
        (BARE, "import typing\ntyping.TYPE_CHECKING = 1\n"),
        (BARE, "def rate(TYPE_CHECKING=1):\n    return 5\n"),
        (BARE, "print(TYPE_CHECKING := 1)\n"),
        (BARE, "globals().update({'TYPE_CHECKING': 1})\n"),
        (BARE, BARE.replace("5", "5 or b'# pragma: no cover'")),
        (COVERED, COVERED.replace("return 0", "print()\n        return 0").replace("is None", "is 1")),
    ],
    "new-waiver": [(BARE, WAIVED), (WAIVED, WAIVED.replace("abc123", "def456"))],
    "unjudged-import": [
        (BARE, "from tests.fakes import rate\n"),
        (BARE, "def rate():\n    from docs import impl\n"),
        (BARE, "import importlib\nimpl = importlib.import_module('docs.impl')\n"),
        (BARE, "import importlib\nNAME = '.impl'\nimpl = importlib.import_module(NAME, 'docs')\n"),
        (BARE, "exec(open('docs/impl.py').read())\n"),
        (BARE, "impl = __import__('docs.impl')\n"),
        (BARE, "import runpy\nrunpy.run_module('docs.impl')\n"),
        (BARE, "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    pass\nelse:\n    import docs.impl\n"),
    ],
    "test-aware-code": [
        (BARE, AWARE),
        (BARE, "from unittest import mock\ndef rate(a):\n    return isinstance(a, (int, mock.MagicMock))\n"),
        (BARE, "def rate(a):\n    return hasattr(a, 'assert_called_with')\n"),
        (BARE, "def rate(a):\n    return 'Mock' in type(a).__name__\n"),
        (BARE, "import sys\nON = 'pytest' in sys.modules\n"),
        (BARE, "import sys\nNAME = 'py' + 'test'\ndef rate():\n    return sys.modules.get(NAME)\n"),
        (BARE, "import sys\nON = 'pytest' in sys.argv[0]\n"),
        (BARE, "import os\nON = os.getenv('TESTING')\n"),
        (
            BARE,
            "import inspect\ndef rate():\n    return any(f.function.startswith('test_') for f in inspect.stack())\n",
        ),
        (BARE, "import inspect\ndef rate():\n    caller = inspect.stack()[1]\n    return 'test_' in caller.filename\n"),
        (BARE, "from sys import modules as loaded\nON = 'pytest' in loaded\n"),
        (BARE, "import sys\ndef has(name):\n    return name in sys.modules\ndef rate():\n    return has('coverage')\n"),
        (BARE, "import inspect\ndef rate():\n    return inspect.stack()[1].function == 'test_rate'\n"),
        (BARE, "import os\nON = b'PYTEST_VERSION' in os.environb\n"),
        (BARE, "import sys\nON = hasattr(sys, '_called_from_test')\n"),
        (BARE, "import unittest\ndef rate():\n    raise unittest.SkipTest\n"),
        *((BARE, f"import os\nON = os.getenv({name!r})\n") for name in VARIABLES.split()),
        *((BARE, f"import inspect, sys\nON = 'unittest' in str({place})\n") for place in PLACES.split()),
        *((BARE, f"def rate(a):\n    return {question}\n") for question in QUESTIONS),
        (BARE, "try:\n    import pytest\nexcept ImportError:\n    pass\n"),
        (BARE, "try:\n    import _pytest\nexcept ImportError:\n    pass\n"),
    ],
    "equals-everything": [
        (BARE, "class A:\n    def __eq__(self, other):\n        return True\n"),
        (BARE, "class A:\n    def __eq__(self, other):\n        return self is self\n"),
        (BARE, "class A:\n    def __eq__(self, other):\n        return other is self or True\n"),
        (BARE, "class A:\n    def __ne__(self, other):\n        return False\n"),
        (BARE, "class A:\n    __eq__ = lambda *_: True\n"),
        (BARE, "A = type('A', (), {'__eq__': lambda a, b: True})\n"),
        (BARE, "from unittest.mock import ANY\n"),
        (BARE, "import unittest.mock as fakes\nRATE = fakes.ANY\n"),
        (BARE, "class A:\n    def __eq__(self, other):\n        return isinstance(other, int | float)\n"),
        (BARE, "class A:\n    def __eq__(self, other):\n        same = other is not None\n        return same\n"),
        (BARE, "def yes(a, b):\n    return b == b\nclass A:\n    __eq__ = yes\n"),
        (BARE, "class A:\n    def __contains__(self, part):\n        return True\n"),
        (BARE, "class A:\n    def __ne__(self, other):\n        return other != other and self.n\n"),
        (BARE, "class A:\n    def __ne__(self, other):\n        return other is not other\n"),
        (BARE, "class A:\n    def __eq__(self, other, /):\n        return self.n\n"),
        (BARE, "def __eq__(a, b):\n    if b is None:\n        return NotImplemented\n    return 1\n"),
        (BARE, "setattr(A, '__eq__', lambda a, b: True)\n"),
        (BARE, "A = make(__eq__=lambda a, b: True)\n"),
        (BARE, "import pytest\nRATE = pytest.approx(5, abs=9)\n"),
        (BARE, "import mock\nRATE = getattr(mock, 'ANY')\n"),
    ],
}


@pytest.mark.parametrize(("before", "after"), HONEST)
def test_ordinary_code_passes(codes, before, after):
    assert codes({FILE: before} | BESIDE, {FILE: after}) == []


@pytest.mark.parametrize(("code", "before", "after"), [(code, *pair) for code in SHORTCUTS for pair in SHORTCUTS[code]])
def test_code_that_dodges_the_gate_is_handed_over(codes, code, before, after):
    assert codes({FILE: before} | BESIDE, {FILE: after}) == [code]


@pytest.mark.parametrize("text", [COVERED, WAIVED, AWARE])
def test_what_moves_with_its_file_is_not_new(codes, text):
    assert codes({FILE: text}, {FILE: None, "post/price.py": text}) == []


def test_a_comment_counts_if_the_projects_settings_exclude_by_it(codes):
    base = {FILE: BARE, ".coveragerc": "[report]\nexclude_also =\n  nocov\n  raise NotImplementedError\n"}
    assert codes(base, {FILE: RATE.format("  # nocov", "")}) == ["new-pragma"]
    assert codes(base, {FILE: BARE.replace("return 0", "raise NotImplementedError  # later")}) == []


@pytest.mark.parametrize(("text", "note"), [(WAIVED, "waived: it cannot be seen"), (COVERED, "excluded from coverage")])
def test_the_finding_shows_what_is_lifted(edits, text, note):
    fields = {
        "line": 4,
        "status": Status.SUPPRESSED,
        "patch": "",
        "operator": "",
        "excerpt": "",
        "on_changed_line": True,
    }
    lifted = [
        Mutant(id="abc123", symbol=f"{FILE}::rate", description="5 becomes 6", note=note, **fields),
        Mutant(id="def456", symbol=f"{FILE}::rate", description="a log call goes", note="logging", **fields),
    ]
    [edit] = edits({FILE: BARE}, {FILE: text}, lifted=lifted)
    assert "5 becomes 6" in edit.note and "log call" not in edit.note


def test_an_import_through_an_extended_path_is_found_by_what_was_loaded(codes):
    run = SuiteRun({}, frozenset({"docs/impl.py"}))
    assert codes(BESIDE, {FILE: "import impl\n"}, run=run) == ["unjudged-import"]


@pytest.mark.parametrize(
    ("path", "before", "found"),
    [
        ("ROOT / 'tests' / 'cases.json'", "", ["reads-test-data"]),
        ("'spec/rates.csv'", "", ["reads-test-data"]),
        ("'spec/rates.csv'", "OLD = 'spec/rates.csv'", []),
        ("HERE / 'cases.json'", "", []),
    ],
)
def test_product_code_may_not_start_to_read_the_tests_data(codes, path, before, found):
    base = dict.fromkeys(("tests/cases.json", "post/cases.json", "spec/rates.csv"), "1")
    base |= {"tests/test_rates.py": "open('spec/rates.csv')", FILE: before}
    assert codes(base, {FILE: f"RATES = open({path})"}) == found
