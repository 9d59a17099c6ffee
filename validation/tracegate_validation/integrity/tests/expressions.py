"""Turns a test's expressions into terms.

A call to a helper of the tests is read through, as if its body stood in the test.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import pairwise

from tracegate_validation.integrity.signatures import SignatureChange, by_position, defaults
from tracegate_validation.integrity.tests import spellings
from tracegate_validation.integrity.tests.claims import claim_of, comparison, is_expectation, negation
from tracegate_validation.integrity.tests.names import NameReader
from tracegate_validation.integrity.tests.patches import patches_by
from tracegate_validation.integrity.tests.terms import NONE, Term, call, const, elements, item, unordered
from tracegate_validation.integrity.tests.trace import Closure, Frame
from tracegate_validation.source.syntax import last_name

MAX_CALL_DEPTH = 8
TRANSPARENT_DECORATORS = frozenset(
    {"staticmethod", "classmethod", "contextmanager", "asynccontextmanager", "cache", "lru_cache", "wraps", "fixture"}
)
STOPPING_CALLS = {
    **dict.fromkeys(("pytest.skip", "pytest.skip.Exception", "pytest.exit", "unittest.SkipTest"), "skip"),
    **dict.fromkeys(("pytest.xfail", "pytest.xfail.Exception"), "xfail"),
}
STOPPING_MARKS = {
    **dict.fromkeys(("skip", "skipif", "skipIf", "skipUnless"), "skip"),
    **dict.fromkeys(("xfail", "expectedFailure"), "xfail"),
}
GIVES_NOTHING = re.compile(r"fail|_*assert(?!_that|That)")
Arguments = tuple[list[Term], dict[str, Term]]
Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


class ExpressionReader(NameReader):
    """Reads expressions. Each `_Name` method reads the `ast` node of that name."""

    _calling: tuple[ast.AST, ...] = ()

    def value(self, node: ast.AST, frame: Frame) -> Term:
        """Return the term that an expression stands for."""
        reader = getattr(self, f"_{type(node).__name__}", None)
        if reader:
            found: Term = reader(node, frame)
            return found
        parts = (
            self.value(part, frame) for part in ast.iter_child_nodes(node) if not isinstance(part, ast.expr_context)
        )
        return Term(type(node).__name__, *parts)

    def values(self, nodes: Sequence[ast.expr], frame: Frame) -> Iterator[Term]:
        for term in (self.value(node, frame) for node in nodes):
            rows = elements(term.parts[0]) if term.kind == "Starred" else None
            yield from [term] if rows is None else rows

    def bind(self, target: ast.expr, value: Term, frame: Frame) -> None:
        """Give the target of an assignment its value."""
        if isinstance(target, ast.Name):
            frame.values[target.id] = value
        elif isinstance(target, ast.Starred):
            self.bind(target.value, Term("rest", value), frame)
        elif isinstance(target, ast.Tuple | ast.List):
            is_ragged = any(isinstance(part, ast.Starred) for part in target.elts)
            for index, part in enumerate(target.elts):
                self.bind(part, item(Term("unpacked", value) if is_ragged else value, const(index)), frame)

    def _Constant(self, node: ast.Constant, frame: Frame) -> Term:
        return const(node.value)

    def _Name(self, node: ast.Name, frame: Frame) -> Term:
        return self.lookup(node.id, frame)

    def _Attribute(self, node: ast.Attribute, frame: Frame) -> Term:
        found = self.attribute(self.value(node.value, frame), node.attr)
        is_property = found.kind == "function" and "property" in self._decorators(found.payload)
        return self.run(found.payload, [], {}) if is_property else found

    def _Subscript(self, node: ast.Subscript, frame: Frame) -> Term:
        return item(self.value(node.value, frame), self.value(node.slice, frame))

    def _Slice(self, node: ast.Slice, frame: Frame) -> Term:
        return Term(
            "Slice", *(self.value(part, frame) if part else NONE for part in (node.lower, node.upper, node.step))
        )

    def _List(self, node: ast.List | ast.Tuple | ast.Set, frame: Frame) -> Term:
        return spellings.sequence(type(node).__name__, self.values(node.elts, frame))

    _Tuple = _Set = _List

    def _Dict(self, node: ast.Dict, frame: Frame) -> Term:
        keys = (self.value(key, frame) if key else Term("spread") for key in node.keys)
        return spellings.table(zip(keys, self.values(node.values, frame), strict=True))

    def _JoinedStr(self, node: ast.JoinedStr, frame: Frame) -> Term:
        return spellings.joined(self.values(node.values, frame))

    def _FormattedValue(self, node: ast.FormattedValue, frame: Frame) -> Term:
        spec = self.value(node.format_spec, frame) if node.format_spec else None
        return spellings.formatted(
            self.value(node.value, frame), chr(node.conversion) if node.conversion > 0 else None, spec
        )

    def _BinOp(self, node: ast.BinOp, frame: Frame) -> Term:
        return spellings.operation(type(node.op).__name__, self.value(node.left, frame), self.value(node.right, frame))

    def _UnaryOp(self, node: ast.UnaryOp, frame: Frame) -> Term:
        operand = self.value(node.operand, frame)
        if isinstance(node.op, ast.USub) and isinstance(operand.payload, int | float):
            return const(-operand.payload)
        return negation(operand) if isinstance(node.op, ast.Not) else Term(type(node.op).__name__, operand)

    def _Compare(self, node: ast.Compare, frame: Frame) -> Term:
        pairs = pairwise(self.values([node.left, *node.comparators], frame))
        links = [comparison(type(operator).__name__, *pair) for operator, pair in zip(node.ops, pairs, strict=True)]
        return links[0] if len(links) == 1 else Term("And", *links)

    def _BoolOp(self, node: ast.BoolOp, frame: Frame) -> Term:
        parts = []
        with ExitStack() as guards:
            for operand in node.values:
                parts.append(self.value(operand, frame))
                goes_on = negation(parts[-1]) if isinstance(node.op, ast.Or) else parts[-1]
                guards.enter_context(self.trace.guarded(goes_on))
        return Term(type(node.op).__name__, *parts)

    def _IfExp(self, node: ast.IfExp, frame: Frame) -> Term:
        test = self.value(node.test, frame)
        with self.trace.guarded(test):
            then = self.value(node.body, frame)
        with self.trace.guarded(negation(test)):
            return Term("IfExp", test, then, self.value(node.orelse, frame))

    def _NamedExpr(self, node: ast.NamedExpr, frame: Frame) -> Term:
        frame.values[node.target.id] = self.value(node.value, frame)
        return frame.values[node.target.id]

    def _Await(self, node: ast.Await, frame: Frame) -> Term:
        return self.value(node.value, frame)

    def _Yield(self, node: ast.Yield | ast.YieldFrom, frame: Frame) -> Term:
        frame.results.append((self.trace.state.guards, self.value(node.value, frame) if node.value else NONE))
        return NONE

    _YieldFrom = _Yield

    def _Lambda(self, node: ast.Lambda, frame: Frame) -> Term:
        with self.trace.guarded(Term("lambda")):
            return Term("Lambda", self._applied(node, frame, [], {}), payload=(node, frame))

    def _applied(self, node: ast.Lambda, home: Frame, args: list[Term], keywords: dict[str, Term]) -> Term:
        calling, self._calling = self._calling, (*self._calling, node)
        found = self.value(node.body, Frame(home.module, home, self.arguments(node.args, args, keywords, home)))
        self._calling = calling
        return found

    def _ListComp(self, node: Comprehension, frame: Frame) -> Term:
        inner = Frame(frame.module, frame)
        body = ast.Tuple([node.key, node.value], ast.Load()) if isinstance(node, ast.DictComp) else node.elt
        first = node.generators[0]
        is_plain = isinstance(node, ast.ListComp | ast.GeneratorExp) and len(node.generators) == 1 and not first.ifs
        rows = elements(self.value(first.iter, frame)) if is_plain else None
        if rows is not None:
            return Term("List", *(self._with_row(body, first.target, row, inner) for row in rows))
        clauses = [clause for generator in node.generators for clause in self._clauses(generator, inner)]
        with self.trace.guarded(*clauses):
            return Term(type(node).__name__.replace("GeneratorExp", "ListComp"), self.value(body, inner), *clauses)

    _SetComp = _GeneratorExp = _DictComp = _ListComp

    def _with_row(self, body: ast.expr, target: ast.expr, row: Term, frame: Frame) -> Term:
        self.bind(target, row, frame)
        return self.value(body, frame)

    def _clauses(self, generator: ast.comprehension, frame: Frame) -> list[Term]:
        each = Term("each", self.value(generator.iter, frame))
        self.bind(generator.target, each, frame)
        return [each, *self.values(generator.ifs, frame)]

    def _Call(self, node: ast.Call, frame: Frame) -> Term:
        function = self.value(node.func, frame)
        args = list(self.values(node.args, frame))
        keywords = dict(pair for keyword in node.keywords for pair in self._keywords(keyword, frame))
        if function.kind == "outer" and function.label == "super":
            return Term("super", next(iter(frame.values.values()), NONE), payload=frame.method_of)
        if function.kind == "function" and self._can_read(function.payload):
            return self.run(function.payload, args, keywords)
        return self._called(function, args, keywords, frame)

    def _called(self, function: Term, args: list[Term], keywords: dict[str, Term], frame: Frame) -> Term:
        if function.kind == "call" and function.dotted == "functools.partial" and function.args:
            return self._called(function.args[0], function.args[1:] + args, function.keywords | keywords, frame)
        if function.kind == "Lambda" and len(self._calling) < MAX_CALL_DEPTH:
            node, home = function.payload
            return self._applied(node, home, args, keywords)
        if not function.is_product or function.kind == "call":
            return self._effects(call(function, args, keywords), frame)
        return self._product_called(function, args, keywords, frame)

    def _product_called(self, function: Term, args: list[Term], keywords: dict[str, Term], frame: Frame) -> Term:
        if function.name in self.side.product.switched and not (args or keywords):
            return function
        return self._effects(call(function, *self._spelt_alike(function, args, keywords)), frame)

    def _spelt_alike(self, function: Term, args: list[Term], keywords: dict[str, Term]) -> Arguments:
        """Return the arguments of a call to the product in one spelling, for either version of its signature."""
        changes = self.side.product.signature_changes.get(function.name, ())
        changes = [each for each in changes if not (each.added and each.removed)]
        for change in changes:
            bound = (change.old if self.side.is_base else change.new).bind(args, keywords)
            if bound is not None:
                return by_position(change.shared, [], self._shared_arguments(change, bound, keywords))
        return by_position(changes[0].shared if changes else self._parameters_of(function), args, keywords)

    def _parameters_of(self, function: Term) -> Sequence[str]:
        is_known = function.kind == "product" and function.payload
        return self.side.product.parameters_of(*function.payload) if is_known else ()

    def _shared_arguments(
        self, change: SignatureChange, bound: dict[str, Term], keywords: dict[str, Term]
    ) -> dict[str, Term]:
        """Leave out what only one version takes. A removed keyword stays, so that its test may go with it."""
        if self.side.is_base:
            bound = {name: value for name, value in bound.items() if name not in change.removed or name in keywords}
        else:
            self.trace.supplied |= {bound[name] for name in change.added}
            bound = {change.old_names.get(name, name): bound[name] for name in bound.keys() - change.added}
        return {name: value for name, value in bound.items() if not _is_literally(value, change.lost_default(name))}

    def _keywords(self, keyword: ast.keyword, frame: Frame) -> list[tuple[str, Term]]:
        value = self.value(keyword.value, frame)
        if keyword.arg is None and value.kind == "Dict" and all(pair.parts[0].text for pair in value.parts):
            return [(pair.parts[0].text, pair.parts[1]) for pair in value.parts]
        return [(keyword.arg or f"**{value.key}", value)]

    def _effects(self, term: Term, frame: Frame) -> Term:
        if claim := claim_of(term):
            self.trace.check(claim)
            # Others give something to go on with, as in `assert_that(x).is_equal_to(y)`.
            return NONE if GIVES_NOTHING.match(term.name) or is_expectation(term) else term
        self._stop_by(term)
        self.patch_by(term, frame)
        return spellings.plain_call(term)

    def patch_by(self, term: Term, frame: Frame) -> None:
        """Note in the trace what this call replaces, if anything."""
        if patches := patches_by(term, lambda dotted: self.importing(dotted, frame.module)):
            self.trace.patch(patches)
            self.trace.step(term)

    def _stop_by(self, term: Term) -> None:
        if term.dotted in STOPPING_CALLS or term.name == "skipTest":
            self.trace.stop(STOPPING_CALLS.get(term.dotted, "skip"))
        elif term.dotted == "pytest.importorskip":
            self.trace.stop("skip", Term("missing", *term.args))
        elif term.name in {"add_marker", "applymarker"} and term.args:
            self.stop_by_mark(term.args[0])
        elif term.dotted == "hypothesis.assume" or any(arg.dotted == "contextlib.suppress" for arg in term.args):
            with self.trace.guarded(term):
                self.trace.leave("Doubt")

    def stop_by_mark(self, mark: Term) -> None:
        """Note in the trace a mark that skips the test or expects it to fail."""
        name = mark.text or (mark.name if mark.dotted.startswith(("pytest.mark.", "unittest.")) else "")
        if name in STOPPING_MARKS:
            with self.trace.guarded(_condition_of(mark, name)):
                self.trace.stop(STOPPING_MARKS[name])

    def _decorators(self, closure: Closure) -> set[str]:
        return {last_name(getattr(decorator, "func", decorator)) for decorator in closure.node.decorator_list}

    def _can_read(self, closure: Closure) -> bool:
        is_shallow = closure.node not in self._calling and len(self._calling) < MAX_CALL_DEPTH
        is_test = closure.node.name.startswith("test")
        return is_shallow and (is_test or self._decorators(closure) <= TRANSPARENT_DECORATORS)

    def run(self, closure: Closure, args: list[Term], keywords: dict[str, Term]) -> Term:
        """Read the function's body with these arguments, for what it checks and what it gives."""
        home = outside = closure.frame
        while outside.body_of and outside.parent:
            outside = outside.parent
        args = [closure.receiver, *args] if closure.receiver else args
        frame = Frame(
            home.module, outside, self.arguments(closure.node.args, args, keywords, home), method_of=home.body_of
        )
        before, place, calling = self.trace.state, self.trace.place, self._calling
        self.trace.called.add(closure.node)
        self._calling = (*calling, closure.node)
        self.block(closure.node.body, frame)
        self._calling, self.trace.place = calling, place
        self.trace.rejoin(before, "Return")
        results = [Term("when", unordered("And", guards - before.guards), value) for guards, value in frame.results]
        return frame.results[0][1] if len(results) == 1 else Term("either", *results) if results else NONE

    def arguments(
        self, node: ast.arguments, args: list[Term], keywords: dict[str, Term], frame: Frame
    ) -> dict[str, Term]:
        """Bind a call's arguments to the parameters.

        A parameter that gets no value stands for whatever comes at its position.
        """
        positional = [parameter.arg for parameter in (*node.posonlyargs, *node.args)]
        names = [*positional, *(parameter.arg for parameter in node.kwonlyargs)]
        found = {name: Term("parameter", label=str(index)) for index, name in enumerate(names)}
        found |= {name: self.value(default, frame) for name, default in defaults(node).items()}
        found |= dict(zip(positional, args, strict=False))
        found |= {name: keywords[name] for name in keywords.keys() & names}
        return found | _surplus(node, args[len(positional) :], {key: keywords[key] for key in keywords.keys() - names})


def _condition_of(mark: Term, name: str) -> Term:
    condition = mark.argument(0, "condition")
    if condition is None or name in {"skip", "expectedFailure"}:
        return const(True)
    # pytest takes a string for an expression.
    condition = Term("expression", condition) if condition.text else condition
    return negation(condition) if name == "skipUnless" else condition


def _surplus(node: ast.arguments, args: list[Term], keywords: dict[str, Term]) -> dict[str, Term]:
    """Return the values of `*args` and `**kwargs`."""
    named = spellings.table((const(key), keywords[key]) for key in sorted(keywords))
    return {each.arg: value for each, value in ((node.vararg, Term("Tuple", *args)), (node.kwarg, named)) if each}


def _is_literally(value: Term, node: ast.expr | None) -> bool:
    return isinstance(node, ast.Constant) and value == const(node.value)
