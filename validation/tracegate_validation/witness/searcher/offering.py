"""Writes a script and the difference that it shows as a whole pytest module."""

import ast
import builtins
import copy
import datetime
import importlib.util
import re
from collections.abc import Iterator
from textwrap import indent

from .atoms import readable
from .differences import Difference
from .running import Step
from .scripts import Script, bound_by
from .snapshots import IT, source_of
from .spelling import Names, UnwritableError
from .switching import parsed

LONGEST = 6000
PLACEHOLDER = "_tracegate_it"


def offered_test(script: Script, body: list[ast.stmt], last: ast.AST, difference: Difference, ours: Step) -> str | None:
    """Return a module whose one test pins what the work tree does, or None if that cannot be written down."""
    try:
        check = "\n".join(_check(last, difference, ours))
        if ours.warned and difference.aspect != "warns":
            check = f"with pytest.warns({ours.warned[0][0]}):\n{indent(check, '    ')}"
        check = script.names.resolve(check)
        statements = ast.unparse(ast.fix_missing_locations(_with_check(body, ours.number, check)))
        module = _module(script.names, statements, _name_for(last))
    except (UnwritableError, SyntaxError):
        return None
    # Today's date, or an object's address, would be wrong on another day.
    year = str(datetime.date.today().year)
    is_lasting = (year not in check or year in ast.unparse(ast.Module(body, []))) and " at ..." not in check
    return module if is_lasting and len(module) < LONGEST and not script.names.is_private(ascii(module)) else None


def _check(last: ast.AST, difference: Difference, ours: Step) -> Iterator[str]:
    """Yield the lines that take the last statement's place."""
    statement = ast.unparse(ast.fix_missing_locations(last))
    if isinstance(last, ast.Expr):
        statement = ours.way.replace(IT, f"({statement})")
    if ours.raised:
        match = (
            f", match={re.escape(ours.raised.message).replace(chr(92) + ' ', ' ') + '$'!r}"
            if difference.aspect == "message"
            else ""
        )
        statement = f"with pytest.raises({ours.raised.kind}{match}):\n{indent(statement, '    ')}"
    if difference.aspect == "warns":
        yield from _warning_check(statement, ours)
    elif difference.aspect == "printed":
        yield from (
            "capsys.readouterr()",
            statement,
            f"assert capsys.readouterr().{difference.way} == {difference.ours[1]}",
        )
    elif difference.aspect == "result" and isinstance(last, ast.Expr):
        yield _assertion(difference.way.replace(IT, f"({ast.unparse(last)})"), difference)
    elif difference.aspect == "state":
        yield from [statement] * (
            not isinstance(getattr(last, "value", None), ast.Name) or not isinstance(last, ast.Expr)
        )
        yield _assertion(difference.way, difference)
    elif ours.result and (source := source_of(ours.result)) and source != "None" and len(source) < 200:
        yield f"assert {statement} {'is' if source in ('True', 'False') else '=='} {source}"
    else:
        yield statement


def _warning_check(statement: str, ours: Step) -> Iterator[str]:
    expected = ", ".join(f"({kind}, {message!r})" for kind, message in ours.warned)
    yield "with \0warnings:catch_warnings\0(record=True) as caught:"
    yield indent(f"\0warnings:simplefilter\0('always')\n{statement}", "    ")
    yield f"assert [(each.category, str(each.message)) for each in caught] == [{expected}]"


def _assertion(subject: str, difference: Difference) -> str:
    source, other = source_of(difference.ours), source_of(difference.theirs)
    if source is None:
        kind = difference.ours[0]
        if kind == difference.theirs[0]:
            raise UnwritableError
        return f"assert type({subject}).__name__ == {readable(kind).rpartition('.')[2]!r}"
    if source in ("None", "True", "False"):
        return f"assert {subject} is {source}"
    if ("nan" in source and "float('nan')" in source) or (other and _are_equal(source, other)):
        return f"assert repr({subject}) == {readable(source).replace(chr(102) + 'loat(' + repr('nan') + ')', 'nan')!r}"
    is_inexact = difference.ours[0] == "float" and len(source) > 10
    return f"assert {subject} == " + (f"pytest.approx({source}, rel=1e-10)" if is_inexact else source)


def _are_equal(source: str, other: str) -> bool:
    """Tell whether `==` would miss the difference, as it does between 1 and 1.0."""
    try:
        return bool(ast.literal_eval(source) == ast.literal_eval(other))
    except (ValueError, SyntaxError):
        return False


def _with_check(body: list[ast.stmt], number: int, check: str) -> ast.Module:
    class Replace(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> object:
            if vars(node).get("number") != number:
                return self.generic_visit(node)
            is_alone = len(body) == 1 and check.startswith("capsys.readouterr()")
            return ast.parse(check).body[is_alone:]

    module = ast.Module(copy.deepcopy(body), [])
    Replace().generic_visit(module)
    return module


def _name_for(last: ast.AST) -> str:
    calls = [node.func for node in ast.walk(last) if isinstance(node, ast.Call)]
    names = [str(getattr(each, "attr", None) or getattr(each, "id", "")) for each in calls]
    name = next((each for each in names if each and not hasattr(builtins, each)), "behaviour")
    return "test_" + re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower().strip("_")


def _module(names: Names, statements: str, name: str) -> str:
    code = compile(statements, "<test>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    if code.co_flags & 0x80:
        statements = f"async def steps():\n{indent(statements, '    ')}\n\nasyncio.run(steps())"
    function = f"def {name}({'capsys' * ('capsys.' in statements)}):\n    pass"
    tree = ast.parse(function)
    tree.body[0].body = ast.parse(statements).body  # type: ignore[attr-defined]
    imports, definitions = _needs(names, tree)
    return (
        "\n\n\n".join(filter(None, ["\n".join(imports), *definitions, ast.unparse(tree).replace(":\n\n", ":\n")]))
        + "\n"
    )


def _needs(names: Names, test: ast.Module) -> tuple[list[str], list[str]]:
    """Return the imports that the test needs, and the definitions to copy from the module of the test it came from."""
    tops = list(_top_level(parsed(names.values["__file__"]).tree.body))
    imports: set[str] = set()
    copied: list[ast.stmt] = []
    pending, seen = sorted(_free_names(test)), set()
    for name in pending:
        if name in seen:
            continue
        seen.add(name)
        source = next((node for node in reversed(tops) if name in bound_by(node)), None)
        if name in names.imports or (source is None and name in ("pytest", "asyncio")):
            imports.add(names.imports.get(name, f"import {name}"))
        elif isinstance(source, ast.Import | ast.ImportFrom):
            imports.update(_imports_of(name, tops, names))
        elif source is not None and source not in copied:
            copied.append(source)
            pending += sorted(_free_names(source))
        elif source is None and name in names.values:
            raise UnwritableError(name)
    ordered = sorted(imports, key=lambda line: (line.startswith("from"), line))
    return ordered, [ast.unparse(node).replace(":\n\n", ":\n") for node in sorted(copied, key=lambda node: node.lineno)]


def _imports_of(name: str, tops: list[ast.stmt], names: Names) -> Iterator[str]:
    for node in tops:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in (each for each in node.names if (each.asname or each.name.partition(".")[0]) == name):
                if isinstance(node, ast.Import):
                    yield f"import {ast.unparse(alias)}"
                else:
                    module = importlib.util.resolve_name(
                        "." * node.level + (node.module or ""), names.values["__package__"]
                    )
                    yield f"from {module} import {ast.unparse(alias)}"


def _top_level(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for node in body:
        yield from _top_level(node.body) if isinstance(node, ast.Try | ast.If) else [node]


def _free_names(node: ast.AST) -> set[str]:
    """Return the global names that the code reads."""
    import symtable

    tables = [symtable.symtable(ast.unparse(node), "<test>", "exec")]
    for table in tables:
        tables += table.get_children()
    return {
        each.get_name()
        for table in tables
        for each in table.get_symbols()
        if each.is_referenced() and (each.is_global() or table is tables[0])
    }
