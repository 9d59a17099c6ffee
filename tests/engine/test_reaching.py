"""However a function is defined and reached, its mutants get the status that a fresh run would give them."""

import re
import sys
from textwrap import dedent, indent

import pytest

from oracle import disagreements
from workbench import FEE, POSTAGE, STRONG_TESTS, codes

pytestmark = pytest.mark.usefixtures("no_witnesses")
# Each is a product module and the body of a test that pins all of it down.
DEFINED = {
    "private names, super and a nested class": (
        """
        class Office:
            class Scale:
                def __init__(self, grams):
                    self.__grams = grams

                @property
                def grams(self):
                    return self.__grams + 1

            class Double(Scale):
                def __init__(self, grams):
                    super().__init__(grams * 2)
        """,
        "assert Office.Double(3).grams == 7",
    ),
    "closure with nonlocal": (
        """
        def counter(step):
            total = 0

            def add():
                nonlocal total
                total += step
                return total

            return add
        """,
        "add = counter(3)\nassert (add(), add()) == (3, 6)",
    ),
    "generators, coroutines and a context manager": (
        """
        import contextlib

        @contextlib.contextmanager
        def opened(log):
            log.append(1)
            yield

        async def weights(count):
            for grams in range(count):
                yield grams * 3

        async def total(count):
            return sum([grams async for grams in weights(count)])
        """,
        "import asyncio\nlog = []\nwith opened(log):\n    assert (asyncio.run(total(3)), log) == (9, [1])",
    ),
    "one line, and never called with its default": (
        "def fee(grams=4): return grams + 1\n",
        "import inspect\nassert (fee(1), inspect.signature(fee).parameters['grams'].default) == (2, 4)",
    ),
    "code that a decorator copies": (
        """
        import types

        def copied(function):
            return types.FunctionType(function.__code__.replace(), globals())

        @copied
        def fee(grams):
            return grams + BASE

        BASE = 2
        """,
        "assert fee(1) == 3",
    ),
    "a generator that is suspended at import": (
        """
        def numbers():
            yield None
            yield 7

        NUMBERS = numbers()
        next(NUMBERS)
        """,
        "assert next(NUMBERS) == 7",
    ),
    "a warning that points at its caller": (
        """
        import warnings

        def old(grams):
            warnings.warn("old", DeprecationWarning, stacklevel=2)
            return grams + 1
        """,
        "import pytest\nwith pytest.warns(DeprecationWarning) as seen:\n"
        "    assert seen is not None and old(1) == 2\nassert seen[0].filename == __file__",
    ),
}
PRICES = "from post.fee import fee; print(fee(0), fee(2))"
IN_CHILD = "import os, subprocess, sys\nassert subprocess.check_output({}, text=True).split() == ['1', '3']"
IN_POOL = (
    "import multiprocessing\nfrom post.fee import fee\n"
    "with multiprocessing.get_context({!r}).Pool(1) as pool:\n    assert pool.map(fee, [0, 2]) == [1, 3]"
)
LOADED = "\nassert (fee(0), fee(2)) == (1, 3)"
REACHED = {
    "imported inside the test": "from post.fee import fee" + LOADED,
    "reloaded": "import importlib, post.fee\nfee = importlib.reload(post.fee).fee" + LOADED,
    "by runpy": "import runpy\nfee = runpy.run_path('post/fee.py')['fee']" + LOADED,
    "by its location": "from importlib import util\nspec = util.spec_from_file_location('p', 'post/fee.py')\n"
    "module = util.module_from_spec(spec)\nspec.loader.exec_module(module)\nfee = module.fee" + LOADED,
    "in a child with an empty environment": IN_CHILD.format(f"[sys.executable, '-c', {PRICES!r}], env={{}}"),
    "in a child that ignores the environment": IN_CHILD.format(f"[sys.executable, '-E', '-c', {PRICES!r}]"),
    "in an isolated child without site": IN_CHILD.format(
        f"[sys.executable, '-X', 'utf8', '-IS', '-c', {'import sys; sys.path.append(str()); ' + PRICES!r}]"
    ),
    "through a shell": IN_CHILD.format(f"f'{{sys.executable}} -c \"{PRICES}\"', shell=True"),
    "in a forked pool": IN_POOL.format("fork"),
    "in a spawned pool": IN_POOL.format("spawn"),
}


def as_test(body, imports=""):
    return {"tests/test_it.py": f"{imports}\n\ndef test_it():\n{indent(dedent(body), '    ')}\n"}


def assert_passes(report):
    assert [(finding.reason, finding.evidence) for finding in report.findings] == []
    assert "killed" in {mutant.status for mutant in report.mutants}
    assert {symbol.coverage for symbol in report.symbols} == {1.0}


def assert_each_passes(project, cases):
    """Check them all at once, each in a module and a test file of its own."""
    modules = {f"post/{slug(name)}.py": code for name, (code, _) in cases.items()}
    for name, (_, test) in cases.items():
        project.write({f"tests/test_{slug(name)}.py": re.sub(r"(?<=\bpost[./])(it|fee)\b", slug(name), test)})
    assert_passes(report := project.write(modules).check())
    assert {each.symbol.partition("::")[0] for each in report.mutants if each.status == "killed"} == set(modules)


def slug(name):
    # With an ending, lest a module be named like a test file.
    return re.sub(r"\W+", "_", name) + "_case"


def test_a_function_is_mutated_however_it_is_defined(project):
    star = "from post.it import *"
    assert_each_passes(project, {name: (code, *as_test(body, star).values()) for name, (code, body) in DEFINED.items()})


def test_a_function_is_mutated_however_it_is_reached(project):
    assert_each_passes(project, {name: (*FEE.values(), *as_test(body).values()) for name, body in REACHED.items()})


def test_a_script_is_mutated_when_it_is_run_as_a_program(project):
    project.write({"post/tool.py": "print(1, 1 + 2)\n"}, as_test(IN_CHILD.format("[sys.executable, 'post/tool.py']")))
    assert_passes(project.check())


def test_a_pytest_plugin_of_the_project_is_mutated(project):
    project.commit({"post/plugin.py": "", "conftest.py": "pytest_plugins = ['post.plugin']\n"})
    project.write({"post/plugin.py": "def fee(grams):\n    return grams + 1\n"})
    assert_passes(project.write(as_test("assert fee(1) == 2", "from post.plugin import fee")).check())


# Enough other tests that the gate does not simply run them all for each survivor.
PADDING = {
    "tests/test_many.py": """
        import pytest

        @pytest.mark.parametrize("n", range(30))
        def test_n(n):
            assert n < 30
    """
}
SHARING = {
    "a module fixture": """
        @pytest.fixture(scope="module")
        def fee_of_one():
            return fee(1)

        def test_a(fee_of_one):
            assert fee_of_one is not NotImplemented

        def test_b(fee_of_one):
            assert fee_of_one == 2
    """,
    "a cache in its caller": """
        cached = functools.cache(fee)

        def test_a():
            assert cached(1) is not NotImplemented

        def test_b():
            assert cached(1) == 2
    """,
    "a child that outlives its test": """
        import subprocess, sys
        SERVER = "from post.fee import fee\\nwhile input(): print(fee(1), flush=True)"
        start = functools.cache(lambda: subprocess.Popen([sys.executable, "-c", SERVER], stdin=-1, stdout=-1))

        def ask():
            start().stdin.write(b"?\\n"), start().stdin.flush()
            return start().stdout.readline()

        def test_a():
            assert ask() is not NotImplemented

        def test_b():
            assert ask() == b"2\\n"
    """,
    "a child in a module fixture": """
        import subprocess, sys

        @pytest.fixture(scope="module")
        def printed():
            return subprocess.run([sys.executable, "-c", "from post.fee import *; print(fee(1))"], stdout=-1).stdout

        def test_a(printed):
            assert printed is not NotImplemented

        def test_b(printed):
            assert printed == b"2\\n"
    """,
    "a parameter row": """
        @pytest.mark.parametrize("price", [fee(1)])
        def test_a(price):
            assert price == 2
    """,
    "the order of the tests": """
        STEPS = []

        def test_a():
            STEPS.append("open")

        def test_b():
            assert STEPS == ["open"] and fee(1) == 2
    """,
}


@pytest.mark.parametrize("tests", SHARING.values(), ids=SHARING)
def test_a_kill_counts_though_the_killer_depends_on_other_tests(project, tests):
    imports = "import functools, pytest\nfrom post.fee import fee\n"
    files = FEE | {"tests/test_fee.py": imports + dedent(tests)}
    assert_passes(project.commit(PADDING).write(files).check())


def test_survivors_kills_and_uncovered_lines_agree_with_fresh_runs(project):
    code = """
        def key(name):
            return name.upper()

        RATES = {key("eu"): 5}

        def rate(name):
            if name is None:
                return 0
            return RATES[key(name)]
    """
    project.commit(PADDING).write(
        {"post/rates.py": code}, as_test("assert rate('eu') == 5", "from post.rates import *")
    )
    report = project.check()
    assert {mutant.status for mutant in report.mutants} == {"killed", "survived", "uncovered"}
    assert disagreements(project, report) == []


HAZARDS = {
    "a thread that is alive at import": "import threading, time\n"
    "threading.Thread(target=time.sleep, args=[99], daemon=True).start()\n",
    "no fork at all": "import os\ndel os.fork\n",
}


@pytest.mark.parametrize("conftest", HAZARDS.values(), ids=HAZARDS)
def test_without_a_safe_fork_each_mutant_gets_a_fresh_interpreter(project, conftest):
    project.commit({"conftest.py": conftest}).write(FEE)
    report = project.write(as_test("assert fee(1) > 1", "from post.fee import fee")).check()
    assert [mutant.excerpt.splitlines()[-1] for mutant in report.mutants if mutant.status == "survived"] == [
        "+ return grams + 2"
    ]
    assert codes(report) == ["mutant-survived"]


def test_a_suite_that_only_a_fork_or_a_frozen_heap_breaks_is_run_plainly(project):
    project.write(FEE)
    imports = "import gc, os, pytest\nfrom post.fee import fee\nPID = os.getpid()"
    test = "assert os.getpid() == PID and any(each is pytest for each in gc.get_objects()) and fee(1) == 2"
    assert_passes(project.write(as_test(test, imports)).check())


def test_a_seed_that_is_set_at_import_holds_in_the_forks(project):
    imports = "import random\nrandom.seed(1)"
    assert (
        project.write(as_test("assert random.random() == random.Random(1).random()", imports)).check().verdict == "PASS"
    )


def test_what_a_project_replaces_for_good_is_nothing_that_the_probe_needs(project):
    conftest = """
        import os, resource, signal, socket, ssl
        socket.socket = os._exit = resource.getrusage = None
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    """
    assert project.commit({"tests/conftest.py": conftest}).write(POSTAGE, STRONG_TESTS).check().verdict == "PASS"


def test_nothing_of_the_gate_can_be_imported_by_the_project(project, tmp_path):
    project.with_bare_pytest(sys.executable, ".venv").shell("echo .venv/ >> .git/info/exclude")
    body = "from importlib.util import find_spec\nassert not any(map(find_spec, ['pydantic', 'tracegate_validation']))"
    assert project.write(as_test(body)).check(python=None).verdict == "PASS"


def test_test_ids_may_be_spelt_in_any_way(project):
    tests = """
        import pytest
        from post.postage import postage

        @pytest.mark.parametrize("grams, price", [(20, 1), (21, 3)], ids=["a::b [c] -k", "\\n\\"é' \\x00"])
        def test_it(grams, price):
            assert postage(grams) == price
    """
    assert_passes(project.write(POSTAGE, {"tests/odd name/test_it.py": tests}).check())
