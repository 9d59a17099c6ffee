"""Finds edits to pytest's settings that could let more pass. Settings are compared by their effective values."""

import posixpath
import re
from collections.abc import Callable, Iterator

from tracegate_contracts.evidence import HarnessEdit
from tracegate_validation.integrity.harness.settings import changed_settings, edited_file
from tracegate_validation.integrity.sides import Sides, is_under
from tracegate_validation.settings.pytest_settings import SETTINGS_FILES, PytestSettings, pytest_settings

# These alter only what is printed, how fast the suite runs, or what else it rejects.
HARMLESS_KEYS = re.compile(
    r"markers|minversion|required_plugins|cache_dir|console_output_style|faulthandler_timeout"
    r"|strict_(markers|config|parametrization_ids)|asyncio_default_\w+_loop_scope"
    r"|(junit|verbosity|truncation|tmp_path_retention|log_cli|log_file|log_date|log_format).*"
)
HARMLESS_OPTIONS = re.compile(
    r"-[vql]+|-r.*|--(verbose|quiet|showlocals|strict|strict-markers|strict-config|no-header|no-summary|full-trace)"
    r"|--(tb|color|code-highlight|durations|durations-min|junitxml|junit-xml|cov-report|show-capture|verbosity)=.*"
    r"|-x|--maxfail=.*|-p=no:cacheprovider"
)
# An option that makes more run or more fail may come, and one that does the opposite may go.
STRICTER_OPTIONS = re.compile(
    r"-W=error.*|--runxfail|--doctest-(modules|glob=.*)|--cov(=.*|-branch)?|--timeout=[1-9].*"
)
LOOSER_OPTIONS = re.compile(r"-W=ignore.*|--(ignore|ignore-glob|deselect)=.*|--continue-on-collection-errors")
SYNONYMS = {"--exitfirst": "-x", "--numprocesses": "-n", "--pythonwarnings": "-W", "--override-ini": "-o"}
BOOLEANS = {"True": "true", "False": "false"}
PATHS = frozenset({"pythonpath", "testpaths"})
DEFAULTS = {
    "python_files": ["*_test.py", "test_*.py"],
    "python_classes": ["Test"],
    "python_functions": ["test"],
}
Values = dict[str, list[str]]


def pytest_edits(sides: Sides) -> Iterator[HarnessEdit]:
    """Yield each setting that changed other than to demand more."""
    # pytest looks for its settings upwards from the paths that it is given, and a team may give it any folder of tests.
    among_tests = _settings_folders_among_tests(sides)
    folders = (
        [sides.folder, *sides.named_paths, *among_tests] if among_tests or edited_file(sides, SETTINGS_FILES) else []
    )
    pairs = [(pytest_settings(sides.old.tree, folder), pytest_settings(sides.new.tree, folder)) for folder in folders]
    for old, new in {(old.path, new.path): (old, new) for old, new in pairs}.values():
        before, after = _values(old, sides.folder), _values(new, sides.folder)
        edits = changed_settings("pytest-settings-changed", "pytest's settings", new.path or old.path, before, after)
        yield from (edit for edit in edits if not _demands_no_less(edit.subject, before, after, sides))


def _settings_folders_among_tests(sides: Sides) -> list[str]:
    """Return the folders of tests that have a changed settings file."""
    paths = (file.path for file in sides.changed if posixpath.basename(file.path) in SETTINGS_FILES)
    folders = (posixpath.dirname(path) for path in paths if sides.is_in_tests_folder(path))
    return [
        folder
        for folder in folders
        if any(path.startswith(f"{folder}/") and sides.is_test_module(path) for path in sides.test_texts)
    ]


def _demands_no_less(key: str, before: Values, after: Values, sides: Sides) -> bool:
    old, new = (values.get(key, DEFAULTS.get(key, [])) for values in (before, after))
    if key == "testpaths":
        return _finds_as_much(old, new, sides)
    return key in STRICTER and STRICTER[key](old, new)


def _finds_as_much(old: list[str], new: list[str], sides: Sides) -> bool:
    """Tell whether the new `testpaths` leave out no file that could hold tests."""
    has_doctests = any(option.startswith("--doctest") for option in sides.options)
    paths = (
        path.removeprefix(f"{sides.folder}/")
        for path in sides.new.tree.entries
        if has_doctests or _is_named_test(path, sides)
    )
    return all(_is_searched(path, new) for path in paths if _is_searched(path, old))


def _is_searched(path: str, testpaths: list[str]) -> bool:
    return any(is_under(path, each) for each in testpaths or ["."])


def _is_named_test(path: str, sides: Sides) -> bool:
    return sides.is_test_module(path) if path.endswith(".py") else posixpath.basename(path).startswith("test")


def _options_demand_no_less(old: list[str], new: list[str]) -> bool:
    """Tell whether the new `addopts` are at least as strict.

    The options that stay must keep their order, since the later of two wins.
    """
    kept = [option for option in old if option in new or not LOOSER_OPTIONS.fullmatch(option)]
    return kept == [option for option in new if option in old or not STRICTER_OPTIONS.fullmatch(option)]


def _filters_demand_no_less(old: list[str], new: list[str]) -> bool:
    """Tell whether the new filters are at least as strict.

    A warning fails a test only by an `error` filter, and the last filter that matches it wins.
    """
    errors = {entry for entry in (*old, *new) if entry.startswith("error")}
    may_go, may_come = set(old) - set(new) - errors, errors - set(old)
    kept = [entry for entry in old if entry not in may_go]
    return errors.isdisjoint(old) or kept == [entry for entry in new if entry not in may_come]


def _is_set_to(*value: str) -> Callable[[list[str], list[str]], bool]:
    return lambda _, new: new == list(value)


STRICTER: dict[str, Callable[[list[str], list[str]], bool]] = {
    **dict.fromkeys(DEFAULTS, lambda old, new: set(old) <= set(new)),
    "addopts": _options_demand_no_less,
    "filterwarnings": _filters_demand_no_less,
    "xfail_strict": _is_set_to("true"),
    "empty_parameter_set_mark": _is_set_to("fail_at_collect"),
    "asyncio_mode": _is_set_to("auto"),
    "timeout": lambda old, _: not old,
}


def _values(settings: PytestSettings, folder: str) -> Values:
    """Return the settings in one spelling, without the harmless ones and those that only restate a default."""
    values = {key: _value(settings, key, folder) for key in settings.values if not HARMLESS_KEYS.fullmatch(key)}
    # Since pytest 9 the setting has a second name, and `strict` switches it on.
    spellings = [values.pop(key) for key in ("strict_xfail", "xfail_strict", "strict") if key in values]
    values["xfail_strict"] = next(iter(spellings), [])
    return {key: value for key, value in values.items() if value not in ([], ["false"], DEFAULTS.get(key))}


def _value(settings: PytestSettings, key: str, folder: str) -> list[str]:
    raw, entries = settings.values[key], list(settings.words(key))
    if key == "addopts":
        return _options(settings.words(key))
    if key == "filterwarnings":
        return list(filter(None, map(str.strip, raw.splitlines() if isinstance(raw, str) else entries)))
    if key in PATHS:
        home = posixpath.dirname(settings.path or "")
        entries = [posixpath.relpath(posixpath.join("/", home, entry), f"/{folder}") for entry in entries]
    # Of two folders on the path, the earlier wins.
    return entries if key == "pythonpath" else sorted(BOOLEANS.get(entry, entry) for entry in entries)


def _options(words: tuple[str, ...]) -> list[str]:
    kept = (option for option in _joined(words) if not HARMLESS_OPTIONS.fullmatch(option))
    # By name alone: of two values for one option, the later wins.
    return sorted(kept, key=lambda option: option.partition("=")[0])


def _joined(words: tuple[str, ...]) -> Iterator[str]:
    """Yield each option with its value, as `--name=value` or `-n=value`."""
    waiting = [SYNONYMS.get(word, word) for word in words]
    while waiting:
        word = waiting.pop(0)
        if re.fullmatch(r"-[kmnpoWc].+", word):
            yield f"{word[:2]}={word[2:].removeprefix('=')}"
        elif _may_take_value(word) and waiting and not waiting[0].startswith("-"):
            yield f"{word}={waiting.pop(0)}"
        else:
            yield word


def _may_take_value(word: str) -> bool:
    return word == "-r" or (word.startswith("-") and "=" not in word and not HARMLESS_OPTIONS.fullmatch(word))
