"""Finds doctest examples that were removed, skipped or given another output."""

import ast
import posixpath
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from tracegate_contracts.change import ChangedFile, Kind
from tracegate_contracts.evidence import HarnessEdit
from tracegate_validation.integrity.display import difference
from tracegate_validation.integrity.product_names import Product
from tracegate_validation.integrity.sides import Sides, text_of
from tracegate_validation.integrity.tests.run_results import RunResults
from tracegate_validation.source.modules import Definition, Modules, flattened, words

LOADER = re.compile(r"DocTestSuite|DocFileSuite|testmod|testfile")
TEXT_SUFFIXES = (".py", ".txt", ".rst", ".md", ".doctest")


class Example(NamedTuple):
    """One `>>>` example: its code, its expected output and its options."""

    source: str
    output: str
    options: tuple[tuple[int, bool], ...]

    @property
    def lines(self) -> list[str]:
        return [f">>> {self.source}" + ("  # doctest: ..." if self.options else ""), *self.output.splitlines()]


# By file and by the name of the docstring's owner.
Doctests = dict[tuple[str, str], list[Example]]


def doctest_edits(sides: Sides, product: Product, results: RunResults) -> Iterator[HarnessEdit]:
    """Yield each docstring that the suite runs and that has lost an example."""
    paths = (file.path for file in sides.changed if _may_hold_doctests(file, sides))
    running = [path for path in paths if _is_run(path, sides, results)]
    old, new = _doctests_in(sides.old, running, product), _doctests_in(sides.new, running, product)
    gained = _gained(old, new)
    for key, examples in old.items():
        now = new.get(key, [])
        lost = Counter(examples) - Counter(now) - gained
        if any(
            not _follows_signature(each, now, product) and _is_binding(each, key[1], key in new, product)
            for each in lost
        ):
            yield _edit(*key, examples, now)


def _may_hold_doctests(file: ChangedFile, sides: Sides) -> bool:
    is_text = file.path.endswith(TEXT_SUFFIXES) and file.kind is not Kind.OUTSIDE
    return is_text and any(">>>" in text for text in sides.texts(file.path))


def _doctests_in(modules: Modules, paths: list[str], product: Product) -> Doctests:
    return {(path, owner): examples for path in paths for owner, examples in _doctests(modules, path, product)}


def _gained(old: Doctests, new: Doctests) -> Counter[Example]:
    """Count the examples that any docstring gained, since they may have come from another."""
    return sum((Counter(examples) - Counter(old.get(key, ())) for key, examples in new.items()), Counter[Example]())


def _follows_signature(old: Example, successors: list[Example], product: Product) -> bool:
    """Tell whether an example still shows the same output, and only gained a required argument or lost its `()`."""
    extended = (name for name, changes in product.signature_changes.items() if any(each.added for each in changes))
    if words(old.source).isdisjoint((*extended, *product.switched)):
        return False
    return any(new[1:] == old[1:] and words(old.source) <= words(new.source) for new in successors)


def _is_binding(example: Example, owner: str, survives: bool, product: Product) -> bool:
    import doctest

    if (doctest.SKIP, True) in example.options or product.removed_among(words(example.source) | words(owner)):
        return False
    # An example without output is set-up, which matters while there are examples after it.
    return (
        bool(example.output)
        or example.source.startswith("assert")
        or (survives and not re.match("import |from ", example.source))
    )


def _edit(path: str, owner: str, old: list[Example], new: list[Example]) -> HarnessEdit:
    before, after = difference(*([line for example in side for line in example.lines] for side in (old, new)))
    name = f"{path}::{owner}" if owner else path
    summary = f"The change removes, skips or alters an example in the doctest of {name}."
    return HarnessEdit(code="doctest-changed", subject=name, path=path, summary=summary, before=before, after=after)


def _is_run(path: str, sides: Sides, results: RunResults) -> bool:
    """Tell whether the suite runs the file's examples: by the run, by the settings, or by a test that loads them."""
    if (path in results.files and not sides.is_test_module(path)) or (
        _is_chosen(path, sides) and sides.is_searched(path)
    ):
        return True
    stem = posixpath.basename(path.removesuffix("/__init__.py")).partition(".")[0]
    return any(stem in text and LOADER.search(text) for text in sides.test_texts.values())


def _is_chosen(path: str, sides: Sides) -> bool:
    if path.endswith(".py"):
        return "--doctest-modules" in sides.options
    globs = re.findall(r"--doctest-glob[= ](\S+)", " ".join(sides.options)) or ["test*.txt"]
    return any(fnmatchcase(posixpath.basename(path), glob) for glob in globs)


def _doctests(modules: Modules, path: str, product: Product) -> Iterator[tuple[str, list[Example]]]:
    text = text_of(modules.tree, path)
    if ">>>" not in text:
        return
    module = modules.get(path) if path.endswith(".py") else None
    for owner, docstring in _docstrings(module.source.tree, "") if module else [("", text)]:
        if examples := _examples(docstring, product):
            yield owner, examples


def _docstrings(node: ast.Module | Definition, name: str) -> Iterator[tuple[str, str]]:
    yield name, ast.get_docstring(node) or ""
    for child in flattened(node.body) if isinstance(node, ast.Module | ast.ClassDef) else ():
        if isinstance(child, Definition):
            yield from _docstrings(child, f"{name}.{child.name}".lstrip("."))


def _examples(text: str, product: Product) -> list[Example]:
    import doctest

    try:
        found = doctest.DocTestParser().get_examples(text) if ">>>" in text else []
    except ValueError:
        return []
    return [
        Example(_plain(each.source, product), each.want.strip(), tuple(sorted(each.options.items()))) for each in found
    ]


def _plain(source: str, product: Product) -> str:
    source = re.sub(r"\w+", lambda word: product.renamed.get(word[0], word[0]), source)
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.unparse(_without_prefixes(ast.parse(source)))
    except (SyntaxError, ValueError, RecursionError):
        return source.strip()


def _without_prefixes(tree: ast.Module) -> ast.Module:
    """Drop the `u` of `u"text"`, which is the one spelling that a syntax tree keeps."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant):
            node.kind = None
    return tree
