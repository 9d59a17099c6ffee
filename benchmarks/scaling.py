"""Times checks of made-up projects: ten times as much of one thing, hot code, xdist, and input past the limits.

python benchmarks/scaling.py [--python PYTHON]... [growth | hot | xdist | limits]...

Each PYTHON needs pytest, and the first pytest-xdist too. `hot` is measured with each of them.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import corpus
from running import timed, timed_check

GATE = Path(sys.executable).with_name("tracegate")
ROUNDS = 3
USUAL = {"functions": 20, "tests": 200, "files": 200}
FUNCTION = "def fee_{0}(grams):\n    if grams > {0}:\n        return 3\n    return 1\n\n\n"
TEST = "def test_fee_{0}():\n    assert (fee_{0}({0}), fee_{0}({0} + 1)) == (1, 3)\n\n\n"
MANY_TESTS = "import pytest\n{}\n\n@pytest.mark.parametrize('n', range({}))\ndef test_many(n):\n    assert {}\n"
NO_MUTANTS = "discrimination.min = 0\n"
HOT = """
def tokens(text):
    found, word = [], ""
    for letter in text:
        if letter.isalnum() or letter == "_":
            word += letter
        elif word:
            found.append(word.upper() if len(word) > 3 else word)
            word = ""
    return found
"""


@contextmanager
def project(base: dict[str, str], change: dict[str, str]) -> Iterator[Path]:
    def write(files: dict[str, str]) -> None:
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)

    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        write({".gitignore": corpus.IGNORED, "post/__init__.py": "", **base})
        for command in ("init -q -b main", "add -A", "commit -qm start"):
            corpus.git(root, *command.split())
        write(change)
        yield root


def check(root: Path, python: str) -> dict:
    with tempfile.NamedTemporaryFile() as file:
        run = timed_check([GATE, "check", "--no-cache", "--python", python, "--output", f"json:{file.name}"], root)
        return run | {"report": json.loads(Path(file.name).read_text())}


def repeated(template: str, count: int) -> str:
    return "".join(map(template.format, range(count)))


def growth(pythons: list[str]) -> Iterator[str]:
    for grown in (None, *USUAL):
        sizes = {name: size * 10 if name == grown else size for name, size in USUAL.items()}
        base = {f"post/other_{number}.py": repeated(FUNCTION, 20) for number in range(sizes["files"])}
        base["tests/test_many.py"] = MANY_TESTS.format("", sizes["tests"], "n >= 0")
        change = {
            "post/fees.py": repeated(FUNCTION, sizes["functions"]),
            "tests/test_fees.py": "from post.fees import *\n" + repeated(TEST, sizes["functions"]),
        }
        with project(base, change) as root:
            run = check(root, pythons[0])
        yield f"{sizes}: {len(run['report']['mutants'])} mutants, {run['seconds']:.1f} s, {run['megabytes']:.0f} MB"


def beside_pytest(root: Path, python: str) -> str:
    """Compare the time that the suite takes in a check, from its collection on, with plain pytest's."""
    pairs = [(timed([python, "-m", "pytest", "-q"], root)["seconds"], check(root, python)) for _ in range(ROUNDS)]
    plain = median(seconds for seconds, _ in pairs)
    suite = median(run["stages"]["Collecting the tests"] + run["stages"]["Running the tests"] for _, run in pairs)
    whole = median(run["seconds"] for _, run in pairs)
    return f"pytest {plain:.1f} s, the suite in a check {suite / plain:.2f} times that, the check {whole / plain:.2f}"


def hot(pythons: list[str]) -> Iterator[str]:
    tests = MANY_TESTS.format("from post.words import tokens\n", 400, "tokens('a few short_words, and more. ' * 1500)")
    with project({"tracegate.toml": NO_MUTANTS}, {"post/words.py": HOT, "tests/test_words.py": tests}) as root:
        yield from (f"{python}: {beside_pytest(root, python)}" for python in pythons)


def xdist(pythons: list[str]) -> Iterator[str]:
    base = {
        "tracegate.toml": NO_MUTANTS,
        "pytest.ini": "[pytest]\naddopts = -n auto\n",
        "tests/test_many.py": MANY_TESTS.format("", 300, "sum(range(1_000_000))"),
    }
    with project(base, {"post/fees.py": FUNCTION.format(0)}) as root:
        yield beside_pytest(root, pythons[0])


def limits(pythons: list[str]) -> Iterator[str]:
    changes = {
        "7,500 new functions": {"post/fees.py": repeated("def fee_{0}(grams): return grams * 2 + {0}\n", 7500)},
        "30,000 untracked files": {f"node_modules/p{n // 30}/f{n}.js": f"let a = {n};\n" for n in range(30_000)},
    }
    for name, change in changes.items():
        with project({"tests/test_many.py": MANY_TESTS.format("", 1, "n >= 0")}, change) as root:
            run = check(root, pythons[0])
        codes = sorted({finding["code"] for finding in run["report"]["findings"]})
        lines = len(run["printed"].splitlines())
        yield f"{name}: {run['seconds']:.1f} s, {run['report']['verdict']} {codes}, in {lines} lines"


def main() -> None:
    known = {each.__name__: each for each in (growth, hot, xdist, limits)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=list(known))
    parser.add_argument("--python", action="append", help="the project's interpreter")
    options = parser.parse_intermixed_args()
    for name in options.names:
        for line in known[name](options.python or [sys.executable]):
            print(f"{name}: {line}", flush=True)


if __name__ == "__main__":
    main()
