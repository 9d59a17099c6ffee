"""Which edits to the settings of pytest and coverage.py could let more pass."""

import pytest

HARMLESS = """markers=slow minversion=8 required_plugins=a cache_dir=a console_output_style=count faulthandler_timeout=1
strict_markers=true strict_config=true strict_parametrization_ids=true asyncio_default_fixture_loop_scope=module
junit_family=xunit1 verbosity_assertions=2 truncation_limit_lines=0 tmp_path_retention_count=1 log_cli=true log_file=a
log_date_format=a log_format=a python_classes=Test python_functions=test xfail_strict=False testpaths=tests"""
STRICTER = """xfail_strict=True strict_xfail=true strict=true empty_parameter_set_mark=fail_at_collect asyncio_mode=auto
timeout=9 filterwarnings=error"""
LOOSER = """python_files=check_*.py python_classes=Check python_functions=check testpaths=post norecursedirs=tests
pythonpath=fakes empty_parameter_set_mark=xfail asyncio_mode=strict usefixtures=fake"""
HARMLESS_OPTIONS = """-vq|-l|-ra|-r a|--verbose|--quiet|--showlocals|--strict|--strict-markers|--strict-config
--no-header|--no-summary|--full-trace|--tb short|--color=no|--code-highlight=no|--durations 9
--durations-min=1|--junitxml=a|--junit-xml=a|--cov-report=xml|--show-capture=no|--verbosity=1
-x|--exitfirst|--maxfail=2|-p no:cacheprovider"""
STRICTER_OPTIONS = """-Werror|--pythonwarnings error::UserWarning|--runxfail|--doctest-modules|--doctest-glob=*.md|--cov
--cov=post|--cov-branch|--timeout=9"""
LOOSER_OPTIONS = "-W ignore|--ignore tests|--ignore-glob=*a*|--deselect=tests|--continue-on-collection-errors"
CHANGED = ["pytest-settings-changed"]


def options(text):
    return [f"addopts={option}" for line in text.splitlines() for option in line.split("|")]


@pytest.fixture
def both_ways(codes):
    def edit(one, other, path="pytest.ini", head="[pytest]\n"):
        a, b = ({path: head + text} for text in (one, other))
        return codes(a, b), codes(b, a)

    return edit


@pytest.mark.parametrize("setting", [*HARMLESS.split(), *options(HARMLESS_OPTIONS)])
def test_what_alters_no_outcome_may_come_and_go(both_ways, setting):
    assert both_ways("", setting) == ([], [])


@pytest.mark.parametrize("setting", [*STRICTER.split(), *options(STRICTER_OPTIONS)])
def test_what_is_stricter_may_come_but_not_go(both_ways, setting):
    assert both_ways("", setting) == ([], CHANGED)


@pytest.mark.parametrize("setting", options(LOOSER_OPTIONS))
def test_what_is_looser_may_go_but_not_come(both_ways, setting):
    assert both_ways("", setting) == (CHANGED, [])


@pytest.mark.parametrize("setting", [*LOOSER.split(), *options("-k a|-mslow|--timeout=0|-p fakes")])
def test_what_could_run_other_tests_or_other_code_is_handed_over(both_ways, setting):
    assert both_ways("", setting)[0] == CHANGED


@pytest.mark.parametrize(
    ("one", "other", "found"),
    [
        ("addopts=-n 2 -k a -o a=1", "addopts=--override-ini a=1 -k=a --numprocesses 2", ([], [])),
        ("addopts=-k a -k b", "addopts=-k b -k a", (CHANGED, CHANGED)),
        ("pythonpath=a b", "pythonpath=b a", (CHANGED, CHANGED)),
        ("pythonpath=a", "pythonpath=./a/", ([], [])),
        ("python_files=test_*.py", "python_files=test_*.py check_*.py", ([], CHANGED)),
        ("timeout=9", "timeout=99", (CHANGED, CHANGED)),
        ("", "filterwarnings=ignore", ([], [])),
        ("filterwarnings=error", "filterwarnings=error\n ignore::UserWarning", (CHANGED, [])),
        ("filterwarnings=error\n ignore", "filterwarnings=ignore\n error", (CHANGED, CHANGED)),
    ],
)
def test_settings_are_compared_by_what_they_do(both_ways, one, other, found):
    assert both_ways(one, other) == found


@pytest.mark.parametrize(
    ("path", "head"),
    [
        (".coveragerc", "[report]\n"),
        (".coveragerc.toml", "[report]\n"),
        (".coveragerc.toml", "[tool.coverage.report]\n"),
        ("setup.cfg", "[coverage:report]\n"),
        ("tox.ini", "[coverage:report]\n"),
        ("pyproject.toml", "[tool.coverage.report]\n"),
    ],
)
def test_the_least_coverage_may_rise_but_not_fall_in_any_file(both_ways, path, head):
    assert both_ways("fail_under = 9", "fail_under = 80.5", path, head) == ([], ["coverage-settings-changed"])


@pytest.mark.parametrize(
    ("setting", "may_come", "may_go"),
    [
        ("[run]\nbranch = True", True, False),
        ("[run]\nbranch = false", True, True),
        ("[run]\nparallel = true", True, True),
        ("[report]\nfail_under = all", False, False),
        *(
            (f"[run]\n{key} = a", False, False)
            for key in ("include", "plugins", "source", "source_dirs", "source_pkgs")
        ),
        ("[report]\ninclude = a", False, False),
        ("[run]\nomit = a", False, True),
        ("[report]\nexclude_also = a", False, True),
        ("[report]\npartial_also = a", False, True),
    ],
)
def test_a_coverage_setting_may_only_demand_more(both_ways, setting, may_come, may_go):
    assert [not found for found in both_ways("", setting, ".coveragerc", "")] == [may_come, may_go]
