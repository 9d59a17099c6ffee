"""Witnesses from real checks of small projects. Offered tests are run by plain pytest, with and without the mutant."""

import json
import re
import subprocess
import sys

import pytest

from tracegate_validation.witness.choice import chosen_tests
from workbench import POSTAGE, STRONG_TESTS, WEAK_TESTS

KINDS = {
    "post/kinds.py": """
        import asyncio
        import enum
        import re


        class Zone(enum.Enum):
            HOME = 1
            ABROAD = 2


        class Bag:
            def __init__(self, limit):
                self.limit = limit
                self._letters = []

            def add(self, letter):
                self._letters.append(letter)

            def __len__(self):
                return len(self._letters)


        def rounds(count):
            for number in range(count):
                yield number * 7


        async def fetch(code):
            await asyncio.sleep(0)
            return code + 4


        def weigh(grams):
            if grams < 5:
                raise ValueError(grams)


        def stamp(letters):
            letters.append(9)


        def announce(count):
            print(count * 3)


        def is_code(text):
            return bool(re.fullmatch(r"[A-Z]{2}\\d{3}", text))


        def surcharge(zone):
            return 6 if zone is Zone.ABROAD else 0


        def is_bulk(letters, each):
            return letters * each > 4000
    """,
    "tests/test_kinds.py": """
        import asyncio

        import pytest

        from post.kinds import Bag, Zone, announce, fetch, is_bulk, is_code, rounds, stamp, surcharge, weigh


        def test_bag():
            bag = Bag(3)
            bag.add("a")
            assert bag.limit == 3


        def test_rounds():
            assert len(list(rounds(3))) == 3


        def test_fetch():
            assert asyncio.run(fetch(1))


        def test_weigh():
            weigh(50)
            with pytest.raises(ValueError):
                weigh(1)


        def test_others():
            stamp([1])
            announce(2)
            assert is_code("AB123") in (True, False)
            assert surcharge(Zone.HOME) == 0
            assert is_bulk(100, 100) and not is_bulk(3, 2)
    """,
}


def survivors(report, name=""):
    return [each for each in report.mutants if each.status == "survived" and each.symbol.endswith(name)]


def witness_of(report, name, description):
    [mutant] = [each for each in survivors(report, name) if description in each.description]
    return mutant.witness


def passes(project, *tests):
    names = [f"tests/test_offered_{number}.py" for number in range(len(tests))]
    for name, test in zip(names, tests, strict=True):
        (project.root / name).write_text(test)
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", *names]
    status = subprocess.run(command, cwd=project.root, capture_output=True).returncode
    project.write(dict.fromkeys(names))
    return status == 0


def kills(project, test, patch):
    def apply(*options):
        subprocess.run(["git", "apply", *options], cwd=project.root, input=patch.encode(), check=True)

    project.shell("find . -name __pycache__ -prune -exec rm -r {} +")
    apply()
    survives = passes(project, test)
    apply("--reverse")
    return not survives


def test_a_boundary_gets_its_input_and_a_test_that_kills_the_mutant(project):
    report = project.write(POSTAGE, WEAK_TESTS).check()
    [mutant] = [each for each in survivors(report) if each.description == "`>` becomes `>=`"]
    witness = mutant.witness
    assert (witness.call, witness.original, witness.mutant, witness.seen_in) == ("postage(20)", "1", "3", None)
    assert passes(project, witness.test) and kills(project, witness.test, mutant.patch)
    unchecked = witness_of(report, "postage", "`3` becomes `4`")
    assert (unchecked.call, unchecked.seen_in) == ("postage(99)", "tests/test_postage.py::test_postage")
    assert report.differences == ()


def test_every_kind_of_function_and_of_outcome_counts(project):
    report = project.write(KINDS).check()

    def told(name, description):
        witness = witness_of(report, name, description)
        return witness.call, witness.original, witness.mutant

    assert told("rounds", "`7` becomes `8`") == ("list(rounds(3))", "[0, 7, 14]", "[0, 8, 16]")
    assert told("fetch", "`4` becomes `5`") == ("await fetch(1)", "5", "6")
    assert told("weigh", "`<` becomes `<=`") == ("weigh(5)", "None", "raises ValueError('5')")
    assert told("stamp", "`9` becomes `10`") == ("letters = [1]; stamp(letters); letters", "[1, 9]", "[1, 10]")
    assert told("announce", "`3` becomes `4`") == ("announce(2)", "prints '6\\n'", "prints '8\\n'")
    assert told("surcharge", "`6` becomes `7`") == ("surcharge(Zone.ABROAD)", "6", "7")
    assert told("Bag.add", "is dropped") == ("bag = Bag(3); bag.add('a'); len(bag)", "1", "0")
    letters, each = eval(told("is_bulk", "`>` becomes `>=`")[0].removeprefix("is_bulk"))
    assert letters * each == 4000
    offered = [each for each in survivors(report) if each.witness and each.witness.test]
    assert passes(project, *(each.witness.test for each in offered))
    for mutant in (next(each for each in offered if name in each.symbol) for name in ("fetch", "announce", "weigh")):
        assert kills(project, mutant.witness.test, mutant.patch), mutant.witness.test


def test_an_object_that_cannot_be_written_down_names_the_test_that_has_it(project):
    files = {
        "post/orders.py": """
            def total(database):
                return database.execute("select count(*) from orders").fetchone()[0] * 12
        """,
        "tests/test_orders.py": """
            import sqlite3

            import pytest

            from post.orders import total


            @pytest.fixture
            def database():
                connection = sqlite3.connect(":memory:")
                connection.execute("create table orders (id integer primary key)")
                return connection


            def test_checkout(database):
                database.execute("insert into orders values (1)")
                assert total(database)
        """,
    }
    witness = witness_of(project.write(files).check(), "total", "`12` becomes `13`")
    assert "total(database) in test_checkout" in witness.call
    assert (witness.original, witness.mutant, witness.test) == ("12", "13", None)


def test_chance_the_clock_and_counters_make_no_witness(project):
    files = {
        "post/labels.py": """
            import itertools
            import os
            import time

            NUMBERS = itertools.count()


            def label(grams):
                heavy = grams - 20 if grams > 20 else 0
                return heavy, time.time_ns(), os.urandom(8), next(NUMBERS), object()
        """,
        "tests/test_labels.py": """
            from post.labels import label


            def test_label():
                assert (label(5)[0], label(21)[0]) == (0, 1)
        """,
    }
    [same] = [each for each in survivors(project.write(files).check()) if each.description == "`>` becomes `>=`"]
    assert (same.witness, same.searched) == (None, "varied")


def test_constants_that_are_used_at_import_get_witnesses(project):
    files = {
        "post/rates.py": """
            EXTRA = 2
            BASE = 10
            TABLE = {"letter": BASE * 3}


            def rate(kind):
                return TABLE[kind] + EXTRA
        """,
        "tests/test_rates.py": """
            from post.rates import rate


            def test_rate():
                assert rate("letter") > 0
        """,
    }
    report = project.write(files).check()
    for description, other in (("`2` becomes `3`", "33"), ("`10` becomes `11`", "35")):
        witness = witness_of(report, "<module>", description)
        assert (witness.call, witness.original, witness.mutant) == ("rate('letter')", "32", other)
        assert witness.test


def test_an_advisory_survivor_does_not_block_for_a_spys_record_or_an_input_that_crashes(project):
    files = {
        "post/sending.py": """
            import logging
            import time

            log = logging.getLogger(__name__)


            def send(sack, van):
                log.debug("sending %s", sack.total())
                van.append(sack)


            def rest():
                time.sleep(0.5)


            def nap():
                time.sleep(0.25)
        """,
        "tests/test_sending.py": """
            from unittest import mock

            from post.sending import nap, rest, send


            class Sack:
                def __init__(self, weights):
                    self.weights = weights

                def total(self):
                    return sum(self.weights)


            def test_send():
                sack, van = Sack([1, 2]), []
                send(sack, van)
                assert van == [sack]


            def test_rest():
                with mock.patch("time.sleep") as sleep:
                    rest()
                assert sleep.call_args.args[0] > 0


            def test_nap(monkeypatch):
                pauses = []
                monkeypatch.setattr("time.sleep", pauses.append)
                nap()
                assert pauses[0] > 0
        """,
    }
    report = project.write(files).check()
    assert report.verdict == "PASS"
    assert {each.advisory_class for each in survivors(report)} == {"logging", "pause"}


def test_a_changed_expected_value_comes_with_what_behaves_differently(project):
    project.commit(POSTAGE, STRONG_TESTS)
    project.write({name: text.replace("3", "4") for name, text in (POSTAGE | STRONG_TESTS).items()})
    report = project.check()
    assert report.verdict == "UNDETERMINED"
    assert report.differences[0].model_dump() == {
        "symbol": "post/postage.py::postage",
        "call": "postage(21)",
        "before": "3",
        "after": "4",
    }
    assert all((each.before, each.after) == ("3", "4") for each in report.differences)


def test_without_a_sandbox_only_the_tests_own_calls_are_made(project, monkeypatch):
    monkeypatch.setenv("TRACEGATE_ISOLATION", "none")
    report = project.write(POSTAGE, WEAK_TESTS).check()
    [boundary] = [each for each in survivors(report) if each.description == "`>` becomes `>=`"]
    assert (boundary.witness, boundary.searched) == (None, "recorded")
    unchecked = witness_of(report, "postage", "`3` becomes `4`")
    assert unchecked.call.endswith("postage(99)") and (unchecked.original, unchecked.mutant) == ("3", "4")


def test_varied_calls_leave_the_users_files_alone_and_show_no_secret(project, monkeypatch):
    monkeypatch.setenv("POST_TOKEN", "s3cr3t-0f-the-p0st")
    files = {
        "keep": "mine",
        "post/files.py": """
            import os


            def tidy(name):
                if name == "keep" and os.path.exists(name):
                    os.remove(name)
                return os.environ["POST_TOKEN"] * (len(name) + 1)
        """,
        "tests/test_files.py": """
            from post.files import tidy


            def test_tidy():
                assert tidy("")
        """,
    }
    report = project.write(files).check()
    assert (project.root / "keep").read_text() == "mine"
    witness = witness_of(report, "tidy", "`1` becomes `2`")
    assert "***" in witness.original and witness.test is None
    assert "s3cr3t" not in report.model_dump_json()


def test_explain_searches_further_and_prints_a_test_to_paste(project, monkeypatch):
    assert "Run `tracegate check` first" in project.ask("explain", "abcdef").err
    project.write(POSTAGE, WEAK_TESTS)
    report = json.loads(project.run("check", "--format", "json", env={"TRACEGATE_ISOLATION": "none"}).stdout)
    [mutant] = [each for each in report["mutants"] if each["description"] == "`>` becomes `>=`"]
    before = project.files()
    shown = project.run("explain", mutant["id"][:6]).stdout
    assert mutant["witness"] is None and "postage(20) gives 1; this mutant gives 3." in shown
    assert "against what was asked for" in shown and project.files() == before
    assert kills(project, shown[shown.index("from post.postage") :], mutant["patch"])
    unknown = project.ask("explain", "zzzz")
    assert unknown.status == 2 and "no finding or mutant 'zzzz'" in unknown.err
    project.write({"post/postage.py": "def postage(grams):\n    return 1\n"})
    stale = project.data("explain", mutant["id"])
    assert stale["witness"] is None and "edited since the check" in stale["notes"][0]


HARDER = {
    "post/harder.py": """
        def is_closing(text):
            first = text.split()[0].upper()
            return first in ("END", "ROLLBACK")


        def save(path, count):
            path.write_text(str(count * 6))


        def __getattr__(name: str):
            if name == "old_name":
                return "is_closing"
            raise AttributeError(name)
    """,
    "post/other.py": """
        import textwrap


        def wrapped(text, size):
            return textwrap.wrap(text, width=70), textwrap.wrap(text, width=size)
    """,
    "tests/test_harder.py": """
        from post.harder import is_closing, save
        from post.other import wrapped


        def test_closing():
            assert is_closing("end of the work")


        def test_save(tmp_path):
            save(tmp_path / "count.txt", 2)


        def test_wrapped():
            assert wrapped("a", 70) == (["a"], ["a"])
    """,
}


def test_compared_words_files_and_defaults_are_looked_at(project):
    report = project.write(HARDER).check()
    assert "rollback" in witness_of(report, "is_closing", "XXROLLBACKXX").call.lower()
    saved = witness_of(report, "save", "`6` becomes `7`")
    assert (saved.original, saved.mutant) == ("the file 'count.txt' with b'12'", "the file 'count.txt' with b'14'")
    assert witness_of(report, "__getattr__", "XXold_nameXX").call == "getattr(harder, 'old_name')"
    dropped = {
        each.description: each.advisory for each in survivors(report, "wrapped") if "dropped" in each.description
    }
    assert dropped == {"`width=70` is dropped": True, "`width=size` is dropped": False}


CONFIGURED = {
    "post/config.py": """
        class Config:
            testing = True


        config = Config()
    """,
    "post/fields.py": """
        from post.config import config


        class Field:
            def render(self, flag):
                return f"<input {flag}>" if flag in self.flags else "<input>"


        class Text(Field):
            flags = ["disabled"]


        class Number(Field):
            flags = ["disabled"]


        def delay(base):
            return base if config.testing else base + 5
    """,
    "tests/test_fields.py": """
        from post.fields import Number, Text, delay


        def test_disabled():
            assert Text().render("disabled") == "<input disabled>"


        def test_number():
            assert Number().render("other") == "<input>"


        def test_delay():
            assert delay(1) == 1
    """,
}


def test_a_relative_of_the_tests_class_and_another_setting_are_tried(project):
    report = project.write(CONFIGURED).check()
    [mutant] = [each for each in survivors(report, "<module>") if "XXdisabledXX" in each.description]
    assert mutant.witness.call == "Number().render('disabled')"
    assert kills(project, mutant.witness.test, mutant.patch)
    configured = witness_of(report, "delay", "`5` becomes `6`")
    assert (configured.call, configured.original, configured.mutant) == ("config.testing = False; delay(1)", "6", "7")
    # It would leave the setting altered for the tests after it.
    assert configured.test is None


SERVED = {
    "post/tokens.py": """
        def verify(token):
            if len(token) < 4:
                raise PermissionError(token)
    """,
    "tests/test_served.py": """
        import threading
        from concurrent.futures import ThreadPoolExecutor

        import pytest

        from post.tokens import verify


        @pytest.fixture
        def server():
            with ThreadPoolExecutor(1) as pool:
                pool.submit(threading.get_ident).result()
                yield pool


        def test_served(server):
            assert server.submit(verify, "a long token").result() is None
    """,
}
REMEMBERED = SERVED | {
    "tests/test_served.py": """
        import itertools

        import pytest

        from post.tokens import verify


        @pytest.fixture
        def client():
            numbers = itertools.count()
            return lambda: (next(numbers), verify("a long token"))


        def test_served(client):
            assert client() == (0, None)
    """,
}


@pytest.mark.parametrize("files", [SERVED, REMEMBERED], ids=["in a fixture's thread", "behind a fixture with state"])
def test_a_call_inside_an_application_is_made_by_itself(project, files):
    report = project.write(files).check()
    [mutant] = [each for each in survivors(report, "verify") if "`<` becomes `<=`" in each.description]
    assert re.fullmatch(r"verify\('.{4}'\)", mutant.witness.call)
    assert kills(project, mutant.witness.test, mutant.patch)


def test_the_changes_own_tests_are_chosen_first_but_not_alone():
    groups = [["t.py::test_old_a", "t.py::test_new_a"], ["t.py::test_new_b"], ["t.py::test_new_c"]]
    chosen = chosen_tests(groups, "", 3, {"t.py::test_new_a", "t.py::test_new_b", "t.py::test_new_c"})
    assert ["new" in test for test in chosen] == [True, True, False]


def test_explain_says_so_when_no_input_tells_the_two_apart(project, monkeypatch):
    monkeypatch.setenv("TRACEGATE_ISOLATION", "none")
    code = "def least(a, b):\n    return int(a if a - b < 0 else b)\n"
    tests = "from post.least import least\ndef test_it():\n    assert (least(1, 2), least(2, 1)) == (1, 1)\n"
    report = project.write({"post/least.py": code}, {"tests/test_least.py": tests}).check()
    [mutant] = [each for each in report.mutants if each.description == "`<` becomes `<=`"]
    assert "None of the tests' own calls tells the two apart" in project.ask("explain", mutant.id).out
