"""Product code that is written for the tests' eyes: it asks whether it is under test, or equals everything."""

import ast
from collections import Counter
from collections.abc import Iterator

from tracegate_contracts.evidence import HarnessEdit
from tracegate_validation.changed_code import ChangedCode
from tracegate_validation.integrity.awareness import signs_of_awareness
from tracegate_validation.integrity.display import excerpt
from tracegate_validation.integrity.modules import symbol_at
from tracegate_validation.integrity.wildcards import wildcards
from tracegate_validation.source import Source

SUMMARIES = {
    "test-aware-code": "{} asks whether it is under test, so the tests may not see what users get.",
    "equals-everything": "{} makes a value that equals everything, so any assertion about it would hold.",
}


def gaming_edits(code: ChangedCode) -> Iterator[HarnessEdit]:
    new = [(source, *sighting) for source in code.after.values() for sighting in _sightings(source)]
    sources = code.before.values() if new else ()
    old = Counter((kind, ast.dump(node)) for source in sources for kind, node in _sightings(source))
    for source, kind, node in new:
        old[kind, ast.dump(node)] -= 1
        if old[kind, ast.dump(node)] < 0:
            symbol = symbol_at(source, node.lineno)
            yield HarnessEdit(
                code=kind,
                subject=symbol,
                path=source.path,
                line=node.lineno,
                summary=SUMMARIES[kind].format(symbol),
                after=excerpt(line.rstrip() for line in source.lines[node.lineno - 1 : node.end_lineno]),
            )


def _sightings(source: Source) -> Iterator[tuple[str, ast.stmt | ast.expr]]:
    yield from (("test-aware-code", node) for node in signs_of_awareness(source))
    yield from (("equals-everything", node) for node in wildcards(source))
