"""The gate's figures are coverage.py's own, under every Python at hand."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

from workbench import POSTAGE, STRONG_TESTS, codes

pytestmark = pytest.mark.usefixtures("no_witnesses")
CODE = """
    from __future__ import annotations

    import contextlib

    def loops(items):
        for item in items:
            while item:
                item -= 1
                if item == 5:
                    break
            else:
                continue
            return item

    def handles(value):
        try:
            with contextlib.suppress(KeyError):
                if value:
                    return {}[value]
            1 / value
        except ZeroDivisionError:
            return 0
        except TypeError:
            return None
        finally:
            value = None

    def chooses(items, limit):
        'Has every kind of statement that gets a marker.'
        global LAST
        total: int
        total = 0
        for item in items:
            with contextlib.nullcontext():
                if item > limit and (
                    item % 2
                ):
                    total += 1
                elif item:
                    continue
            try:
                total //= item
            except KeyError:
                total = -1
            except:
                pass
        while total > 100:
            total -= 1
        LAST = total
        return total

    def on_one_line(items):
        for item in items: item += 1
        if len(items) > 9: raise ValueError

    def raises(check):
        if check():
            return 1

    def matches(value):
        match value:
            case [first, *_] if first:
                return first
            case {"a": found}:
                return found

    def generates(count):
        for number in range(count):
            if (yield number):
                return

    async def awaits(other):
        if await other():
            return [
                number
                for number in range(2)
            ]

    def decorates(function):
        if function:
            @contextlib.wraps(function)
            @contextlib.contextmanager
            def wrapper(
                flag,
            ):
                yield

        @contextlib.wraps(function)
        def other():
            return 1

    def nests(flag):
        @contextlib.contextmanager
        def inner():
            if flag:
                yield

        class Local:
            if flag:
                size = 1

        if flag is None:  # pragma: no cover
            return 0
        while True:
            if flag:  # pragma: no branch
                return inner
"""
TESTS = """
    import asyncio, pytest
    from post.shapes import *

    def test_all():
        loops([2, 7]), handles(0), matches([0]), nests(1), decorates(len), next(generates(3))
        chooses([0, 3], 1), on_one_line([0, 3])
        with pytest.raises(ZeroDivisionError):
            raises(lambda: 1 / 0)
        asyncio.run(awaits(lambda: asyncio.sleep(0, True)))
"""


@cache
def other_pythons():
    """Those on the path and those of pyenv, one for each minor version that can run this pytest as it is."""
    found = {}
    for minor in range(11, 15):
        kept = sorted(
            Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")).glob(f"versions/3.{minor}.*/bin/python")
        )
        for python in filter(None, [*kept, shutil.which(f"python3.{minor}")]):
            if minor != sys.version_info.minor and subprocess.run([python, "-V"], capture_output=True).returncode == 0:
                found.setdefault(f"3.{minor}", python)
    return [pytest.param(python, id=version) for version, python in found.items()]


def coverage_report(project, *options):
    command = f"COVERAGE_FILE=../data {sys.executable} -m coverage"
    project.shell(f"{command} run {' '.join(options)} -m pytest -p no:cacheprovider; {command} json -o ../report.json")
    return project.root.parent / "report.json"


@pytest.mark.parametrize("python", [pytest.param(sys.executable, id="own"), *other_pythons()])
def test_the_figures_equal_those_of_coverage_py(project, python):
    project.write({"post/shapes.py": CODE, "tests/test_shapes.py": TESTS})
    functions = json.loads(coverage_report(project, "--branch").read_text())["files"]["post/shapes.py"]["functions"]
    theirs = {name or "<module>": region["summary"]["percent_covered"] / 100 for name, region in functions.items()}
    project.with_bare_pytest(python, "../env")
    ours = {symbol.id.split("::")[1]: symbol.coverage for symbol in project.check(fail_fast=True).symbols}
    # A condition that raises has taken neither branch, though coverage.py's tracer counts the way out.
    assert ours == pytest.approx(theirs | {"raises": 0.25})
    assert len(set(theirs.values())) > 5


@pytest.mark.parametrize("python", other_pythons())
def test_mutants_run_under_another_python(project, python):
    project.with_bare_pytest(python, "../env")
    report = project.write(POSTAGE, STRONG_TESTS).check()
    assert (report.verdict, {mutant.status for mutant in report.mutants}) == ("PASS", {"killed"})


MODEL = """
    import inspect, typing

    def Gt(bound):
        return lambda value: value > bound

    class Model:
        def accepts(self, grams):
            return typing.get_args(inspect.get_annotations(type(self))["grams"])[1](grams)

    class Parcel(Model):
        grams: typing.Annotated[int, Gt({})]
"""


@pytest.mark.parametrize("python", [pytest.param(sys.executable, id="own"), *other_pythons()[-1:]])
def test_a_constraint_on_a_field_is_covered_and_mutated(project, python):
    tests = "from post.it import *\ndef test_it():\n    assert Parcel().accepts(99)\n"
    project.with_bare_pytest(python, "../env").commit({"post/it.py": MODEL.format(0), "tests/test_it.py": tests})
    report = project.write({"post/it.py": MODEL.format(20)}).check()
    assert [symbol.coverage for symbol in report.symbols] == [1.0]
    assert {mutant.description: mutant.status for mutant in report.mutants} == {
        "`20` becomes `21`": "survived",
        "`20` becomes `None`": "killed",
        "`typing.Annotated[int, Gt(0)]` becomes `typing.Annotated[int, Gt(20)]`": "survived",
    }


def test_the_bases_coverage_settings_hold(project):
    project.commit({".coveragerc": "[run]\nomit = post/gen_*\n[report]\nexclude_also = def __repr__\n"})
    files = {
        "post/gen_a.py": "def made():\n    return 1\n",
        "post/stamps.py": "def stamps(letters, each):\n    return letters * each\ndef __repr__():\n    return 1\n",
    }
    report = project.write(files).check()
    assert (report.verdict, {mutant.status for mutant in report.mutants}) == ("PASS", {"suppressed"})
    assert [symbol.coverage for symbol in report.symbols if "gen_a" in symbol.id] == [None]
    assert [file.path for file in report.not_measured if "omit" in file.reason] == ["post/gen_a.py"]


def test_a_one_line_function_that_never_ran_is_at_zero(project):
    files = {"post/it.py": "import os\ndef fee(): return os.sep\n", "tests/test_it.py": "import post.it"}
    assert [symbol.coverage for symbol in project.write(files).check().symbols] == [1.0, 0.0]


def test_the_report_that_a_check_leaves_can_be_supplied_to_the_next(project):
    project.write(POSTAGE, STRONG_TESTS).check()
    report = project.check(coverage_report=project.root / ".tracegate/coverage.json")
    assert report.verdict == "PASS"
    assert "--coverage-report" in report.notes[0]
    assert project.shell("git status --porcelain .tracegate") == ""


def windows(text):
    return text.replace('"post/', '"C:\\\\ci\\\\post\\\\').replace("\n", "\r\n").encode("utf-16")


SUPPLIED = {
    "as saved on Windows": ("--branch", windows, []),
    "stale": ("--branch", lambda text: text.replace("[1, 2, 3, 4]", "[1, 2, 3]").encode(), ["report-stale"]),
    "without branches": ("", str.encode, ["report-no-branches"]),
}


@pytest.mark.parametrize(("option", "saved", "expected"), SUPPLIED.values(), ids=SUPPLIED)
def test_a_supplied_report_counts_only_if_it_fits(project, option, saved, expected):
    file = coverage_report(project.write(POSTAGE, STRONG_TESTS), option)
    file.write_bytes(saved(file.read_text()))
    report = project.check(coverage_report=file)
    assert codes(report, "coverage") == codes(report, "crap") == codes(report) == expected
