"""Which lines need no test, and which may be unable to run here."""

import sys

import pytest

from tracegate_validation.mutation.boilerplate import boilerplate
from tracegate_validation.mutation.platforms import platform_blocks
from tracegate_validation.source.parsing import Source

PRELUDE = "import abc, asyncio, logging, os, platform, shutil, sys; from app import main; log = logging.getLogger()\n"
GUARD = "if __name__ == '__main__':"
CHOICE = "def f(a): / >if a == 1: / >>return 5 / >if a == 2: / >>return 6"


@pytest.fixture
def parsed(program):
    """The first line of a row is line 2."""
    return lambda row, path="it.py": Source.parse(path, (PRELUDE + program(row)).encode())


@pytest.mark.parametrize(
    ("row", "kind", "lines"),
    [
        (f"{GUARD} / >sys.exit(main(sys.argv[1:]))", "entry point", [2, 3]),
        (
            f"{GUARD} / >logging.basicConfig(level=10) / >raise SystemExit(asyncio.run(main()))",
            "entry point",
            [2, 3, 4],
        ),
        (f"{GUARD} / >import uvicorn / >uvicorn.run(app, port=80)", "entry point", [2, 3, 4]),
        ("if '__main__' == __name__: / >exit(app.cli(*a, a[0], g(), prog='a', prog_name='b'))", "entry point", [2, 3]),
        *((f"import {name} / {GUARD} / >{name}.run(go)", "entry point", [3, 4]) for name in ("anyio", "trio")),
        (f"{GUARD} / >app.main()", "entry point", [2, 3]),
        (f"{GUARD} / >app.main(80)", None, []),
        (f"{GUARD} / >print(a)", None, []),
        (f"{GUARD} / >sys.exit(1)", None, []),
        (f"{GUARD} / >main() / else: / >wipe()", None, []),
        (f"def f(): / >{GUARD} / >>main()", None, []),
        (f"{GUARD} / >main(dry_run=False)", None, []),
        (f"{GUARD} / >main(int(sys.argv[1]) * 2)", None, []),
        (f"{GUARD} / >shutil.rmtree(data)", None, []),
        (f"{GUARD} / >db.drop_all()", None, []),
        (f"{GUARD} / >wipe() / >main()", None, []),
        ("def f(a=1): / >text = 'not yet' / >raise NotImplementedError(text)", "stub", [2, 3, 4]),
        ("@abc.abstractmethod / def f(): / >pass", "stub", [4]),
        ("def f(): / >pass", None, []),
        ("def f(): / >raise PermissionError", None, []),
        ("def f(): / >wipe() / >raise NotImplementedError", None, []),
        ("def __repr__(self): / >return f'A({self.a + 1})'", "repr", [2, 3]),
        ("def __repr__(self): / >self.seen = True / >return 'A'", None, []),
        (f"{CHOICE} / >raise ValueError(a)", "defensive raise", [7]),
        ("if a is A: b() / elif a is B: c() / else: / >raise TypeError", "defensive raise", [5]),
        ("match a: / >case 1: b() / >case 2: c() / >case _: / >>raise ValueError", "defensive raise", [5, 6]),
        ("def f(a): / >for b in a: / >>return b / >raise RuntimeError('unreachable')", "defensive raise", [5]),
        ("def f(a): / >for b in a: / >>return b / >raise ValueError('not found')", None, []),
        ("def f(a): / >if a == 1: / >>return 5 / >raise ValueError", None, []),
        ("def f(a): / >if a: / >>raise AssertionError / >return 1", None, []),
        *((f"{CHOICE} / >raise {error}", "defensive raise", [7]) for error in ("RuntimeError", "NotImplementedError")),
        *(
            (f"def f(a): / >a() / >{last}", "defensive raise", [4])
            for last in (
                *("assert False", "assert 0", "raise AssertionError", "assert_never(a)", "raise E('Impossible')"),
                *("raise E('should never happen')", "raise E('cannot get here')", 'raise E("can\'t be reached")'),
            )
        ),
        ("def f(a): / >'Doc.' / >text = 'a b' / >raise AssertionError(text)", None, []),
        ("def f(a): / >a() / >assert a", None, []),
        ("def f(a): / >a() / >check(a)", None, []),
        (f"{CHOICE.replace('a == 2', 'isinstance(a, B)')} / >raise TypeError", "defensive raise", [7]),
        (f"{CHOICE.replace('a == 2', 'a in (2, 3)')} / >raise TypeError", "defensive raise", [7]),
        (f"{CHOICE.replace('a == 2', 'a in b')} / >raise TypeError", None, []),
        (f"{CHOICE.replace('a == 2', 'b == 2')} / >raise TypeError", None, []),
        (f"{CHOICE.replace('if a == 2', 'elif a == 2')} / >raise TypeError", "defensive raise", [7]),
        (f"{CHOICE.replace('return 6', 'b()')} / >raise TypeError", None, []),
        ("def f(a): / >match a: / >>case 1: return 1 / >>case 2: return 2 / >raise TypeError", "defensive raise", [6]),
        ("match a: / >case 1: b() / >case 2 if c: c() / >case _: / >>raise ValueError", None, []),
        (f"{CHOICE} / >raise PermissionError", None, []),
        (f"{CHOICE.replace('a == 2', 'a > 2')} / >raise ValueError", None, []),
        ("try: / >import a / except ImportError: / >a = None", "import fallback", [2, 3, 4, 5]),
        ("def f(): / >if os.name == 'nt': / >>raise OSError(2)", "unsupported platform", [4]),
        ("def f(a): / >if os.name == 'nt' or a: / >>raise OSError(2)", None, []),
        ("if sys.version_info >= (3, 11): / >import a / else: / >import b as a", "import fallback", [2, 3, 5]),
        (
            "try: / >import a / except (ImportError, ModuleNotFoundError): / >a = b.c / >raise / else: / >HAS = True",
            "import fallback",
            [2, 3, 4, 5, 6, 8],
        ),
        ("try: / >import a / except ImportError: / >a = 7", None, []),
        ("try: / >import a / except ImportError: / >b.a = None", None, []),
        ("try: / >import a / except ImportError: / >b += c", None, []),
        ("try: / >import a / except ImportError: / >pass / finally: / >wipe()", None, []),
        ("try: / >a = b / except ImportError: / >a = None", None, []),
        ("try: / >v = version() / except NotFound: / >__version__ = '0'", "import fallback", [4, 5]),
        ("if os.name == 'nt': / >a() / else: / >raise OSError", "unsupported platform", [5]),
        ("if os.name == 'nt': / >a() / >raise OSError", None, []),
        ("try: / >import a / except Exception: / >a = None", None, []),
        ("try: / >import a / >a.start() / except ImportError: / >pass", None, []),
        ("def f(a): / >if a > 1: / >>n = len(a) / >>log.info('%d', n) / >return a", "logging", [3, 4, 5]),
        ("try: a() / except OSError: / >log.exception('no') / >raise", "logging", [3, 4, 5]),
        ("try: a() / except OSError: / >log.exception('no')", "logging", [4]),
        ("try: a() / except OSError: / >log.error('no') / >raise / except Exception: b()", "logging", [4]),
        ("if a(): log.info('yes')", None, []),
    ],
)
def test_boilerplate(parsed, row, kind, lines):
    assert boilerplate(parsed(row)) == dict.fromkeys(lines, kind)


def test_a_main_module_that_only_starts_the_program_is_boilerplate(parsed):
    assert boilerplate(parsed("main()", "app/__main__.py"))[2] == "entry point"
    assert boilerplate(parsed("main()", "app/start.py")) == {}


@pytest.mark.parametrize(
    ("test", "ruled_out"),
    [
        ("sys.platform == 'win32'", "body"),
        ("sys.platform.startswith(('win', 'cygwin')) and a", "body"),
        ("not os.name == 'nt' or a", "else"),
        (f"sys.platform in ('win32', {sys.platform!r})", "else"),
        ("WIN", "body"),
        ("platform.system() != 'Windows' and a", ""),
        ("sys.platform == 'win32' or a", ""),
        ("sys.platform == a", ""),
        ("sys.version_info < (3, 12)", "body else"),
        ("hasattr(os, 'fork')", "body else"),
        ("IS_WINDOWS", "body else"),
        ("True", ""),
        ("os.name not in ['nt']", "else"),
        ("platform.system() == 'Windows'", "body"),
        (f"sys.platform.startswith({sys.platform[:3]!r})", "else"),
        ("os.name == 'nt' or sys.platform == 'win32'", "body"),
        ("os.name != 'nt' and sys.platform != 'win32'", "else"),
        ("sys.implementation.name.lower() == 'pypy'", "body else"),
        ("hasattr(sys, 'frozen')", ""),
        ("hasattr(a, 'fork')", ""),
    ],
)
def test_blocks_for_other_platforms(parsed, test, ruled_out):
    source = parsed(f"from compat import IS_WINDOWS; WIN = os.name == 'nt' / if {test}: / >a() / else: / >b()")
    assert platform_blocks(source) == [{"body": range(4, 5), "else": range(6, 7)}[each] for each in ruled_out.split()]


def test_what_follows_an_early_return_is_for_the_other_platform(parsed):
    assert platform_blocks(parsed("def f(): / >if os.name != 'nt': / >>return / >a() / >b()")) == [range(5, 7)]


def test_an_operand_for_another_platform_is_marked(mutants):
    found = mutants("import os\nx = (1 if os.name == 'nt' else 3), (os.name == 'nt' and a > 5)")
    assert {each.replacement for each in found if each.other_platform and not each.suppressed} == {"2", ">=", "6"}


FLAGS = "WIN _ON_WIN32 MACOS OSX DARWIN LINUX POSIX CYGWIN PYPY PY2 PY_311_PLUS PYDANTIC_V2 SQLALCHEMY2 NUMPY2 PANDAS_2"
TRIES = "try: / >import yaml / except {}: / >{} / "


@pytest.mark.parametrize(
    ("setup", "test", "is_platform"),
    [
        ("import django / ", "django.VERSION >= (5, 0)", True),
        ("from .compat import DJANGO_50 / ", "DJANGO_50", True),
        ("HAS = True / " + TRIES.format("ImportError", "HAS = False"), "HAS", True),
        (TRIES.format("ImportError", "yaml = None"), "yaml is None", True),
        (TRIES.format("ImportError", "yaml = None"), "not yaml", True),
        (TRIES.format("ImportError", "yaml = None"), "yaml.load(a)", False),
        (TRIES.format("OSError", "HAS = False"), "HAS", False),
        (TRIES.format("ImportError", "HAS = False") + "def f(): / >global HAS / >HAS = True / ", "HAS", False),
        *((f"from .compat import {flag} / ", flag, True) for flag in FLAGS.split()),
        *(
            ("import numpy / ", f"numpy.{name} > (2,)", True)
            for name in ("__version__", "version_info", "version.VERSION")
        ),
        ("from .compat import WINNER / ", "WINNER", False),
        ("from . import settings / ", "settings.VERSION > 2", False),
        ("import django / ", "django.VERSION > a", False),
    ],
)
def test_what_is_installed_is_part_of_the_platform(parsed, setup, test, is_platform):
    assert bool(platform_blocks(parsed(f"{setup}if {test}: / >a()"))) is is_platform


def test_a_type_variable_for_each_version_of_python_is_a_fallback(parsed):
    row = "import typing / if sys.version_info < (3, 13): / >T = typing.TypeVar('T') / else: / >T = {}"
    assert set(boilerplate(parsed(row.format("typing.TypeVar('T', default=int)")))) == {3, 4, 6}
    assert not boilerplate(parsed(row.format("main(2)")))
