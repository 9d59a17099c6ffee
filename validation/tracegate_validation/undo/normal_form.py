"""Gives code a form that is the same before and after an edit that provably changes nothing."""

import ast
import builtins
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import filterfalse
from typing import Any, Protocol

from tracegate_validation.mutation.strings import StringLiteral, is_string
from tracegate_validation.mutation.suppress.declarations import is_metadata, is_typing
from tracegate_validation.mutation.suppress.effects import ALTERS
from tracegate_validation.mutation.suppress.flow import LOGGING, Flow
from tracegate_validation.mutation.suppress.loggers import is_log_call
from tracegate_validation.source.constraints import constraints
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.scopes import Scopes, defaults, scopes_of
from tracegate_validation.source.statements import BLOCKS, Clause, Function
from tracegate_validation.source.syntax import is_constant, is_for_types, is_prose, last_name, nodes_in
from tracegate_validation.undo.block_fixes import respelt_block
from tracegate_validation.undo.callees import Callees
from tracegate_validation.undo.formulas import applied
from tracegate_validation.undo.inlining import inlined
from tracegate_validation.undo.lint_fixes import condition, dump, respelt
from tracegate_validation.undo.prose import STRUCTURE, Prose, texts
from tracegate_validation.undo.versions import SupportedVersions

ANNOTATIONS = frozenset({"annotation", "returns", "type_params", "kind"})
FOR_CHECKERS = frozenset({"override", "final", "no_type_check", "dataclass_transform"})
SAME_THING = {
    **{f"typing.{name.title()}": name for name in ("list", "dict", "set", "tuple", "type")},
    **dict.fromkeys(("IOError", "EnvironmentError", "socket.error", "os.error", "select.error"), "OSError"),
    "typing.FrozenSet": "frozenset",
    "typing.Text": "str",
    "typing.DefaultDict": "collections.defaultdict",
    "typing.Deque": "collections.deque",
    "datetime.UTC": "datetime.timezone.utc",
    "io.open": "open",
    **{f"os.path.{name}": f"os.{name}" for name in ("sep", "altsep", "curdir", "pardir", "pathsep", "extsep")},
}
TYPING_MODULES = re.compile(r"^(typing_extensions|collections\.abc)\.")
VERSION_CHECK = re.compile("version_info|VERSION")
SEES_LOCALS = re.compile(r"\b(locals|vars)\(\)|\b(eval|exec)\(")


class Context(Protocol):
    """What the normal form needs to know about the rest of the project."""

    prose: Prose
    versions: SupportedVersions
    callees: Callees

    def parameters_for(self, scopes: Scopes, call: ast.Call) -> list[str]:
        """Return the names of the parameters that the call could fill by position, if they are known."""

    def origin(self, path: str, dotted: str) -> str | None:
        """Return one name for what the file imports by this dotted name. A member of the project's things has none."""

    def own(self, path: str, name: str) -> str:
        """Return that name for what the file itself defines."""

    def literal_named(self, origin: str) -> ast.expr | None:
        """Return the value of a constant that only one side of the change has."""

    def assigns_otherwise(self, source: Source, assignment: ast.Assign, name: str) -> bool:
        """Say whether the other side's version of the function has this variable, but not this statement."""

    def formula_named(self, origin: str) -> tuple[list[str], ast.expr] | None:
        """Return the parameters and the expression of a one-line function that only one side has, in normal form."""

    def reads_annotations(self, source: Source, owner: ast.AST) -> bool:
        """Say whether the annotations of this class's fields, or of this function, act at run time."""


class NormalForm:
    """Builds the normal forms of one file's code."""

    def __init__(self, source: Source, context: Context) -> None:
        self.source = source
        self.scopes = scopes_of(source)
        self._context = context
        self._flow = Flow(self.scopes)
        self._built: dict[ast.AST, Any] = {}

    def key(self, nodes: ast.AST | Sequence[ast.AST] | None) -> str:
        """Return the normal form of a node or a list of them, as text."""
        return dump(self.tree(list(nodes) if isinstance(nodes, Sequence) else nodes))

    def head_key(self, node: Clause) -> str:
        """Return the normal form of a compound statement's head, without its decorators."""
        if isinstance(node, ast.ExceptHandler):
            return dump(self.tree(node).type) + str(self.tree(node).name)
        if isinstance(node, ast.If | ast.While):
            return dump(condition(self.tree(node.test)))
        whole = self._copy(node, but=BLOCKS)
        names = (name for name in whole._fields if name not in {*BLOCKS, "decorator_list"})
        return type(node).__name__ + dump([getattr(whole, name, None) for name in names])

    def annotation_key(self, node: ast.AST) -> str:
        """Return the normal form of what acts in the annotation of a field, a parameter or a function's result."""
        owner = self.scopes.scope(node) if isinstance(node, ast.arg) else self.scopes.parent[node]
        return dump(self._annotation(node, node if isinstance(node, Function) else owner))

    def tree(self, value: Any) -> Any:
        """Return the normal form of a node, of a list of nodes, or of any other field's value."""
        if isinstance(value, list):
            is_block = bool(value) and isinstance(value[0], ast.stmt)
            return self._block(value) if is_block else list(map(self.tree, filterfalse(self.is_idle, value)))
        if not isinstance(value, ast.AST) or isinstance(value, ast.expr_context):
            return value
        if value not in self._built:
            self._built[value] = self._special(value) or respelt(self._copy(value))
        return self._built[value]

    def is_idle(self, node: object) -> bool:
        """Tell whether a statement, keyword, decorator or base could be left out without a difference."""
        if isinstance(node, ast.stmt):
            return self._is_idle_statement(node)
        if not isinstance(node, ast.keyword | ast.expr):
            return False
        parent = self.scopes.parent[node]
        if isinstance(node, ast.keyword) and isinstance(parent, ast.ClassDef):
            return is_typing(self.scopes, node) and not self._context.reads_annotations(self.source, parent)
        if isinstance(node, ast.keyword):
            return self._flow.rule_for(node.value) in {"help text", "stacklevel"}
        if node in getattr(parent, "decorator_list", ()):
            return last_name(getattr(node, "func", node)) in FOR_CHECKERS
        return node in getattr(parent, "bases", ()) and last_name(getattr(node, "value", node)) in {"object", "Generic"}

    def _is_idle_statement(self, node: ast.stmt) -> bool:
        if _does_nothing(node):
            return True
        if (live := self._live_branch(node)) is not None:
            return all(map(self.is_idle, live))
        if isinstance(node, ast.AnnAssign) and node.value is None:
            return not self._is_field(node)
        if isinstance(node, ast.Import | ast.ImportFrom):
            # Each use of a name says where it comes from. What else an import does is for `imports` to find.
            return True
        if isinstance(node, Function | ast.ClassDef):
            return is_typing(self.scopes, node)
        return self._is_declaration(node) or self._is_only_words(node) or self._names_literal(node)

    def _live_branch(self, node: ast.stmt) -> list[ast.stmt] | None:
        """Return the branch of an `if` that every supported version takes."""
        if not isinstance(node, ast.If) or not VERSION_CHECK.search(self.source.lines[node.lineno - 1]):
            return None
        test = condition(self.tree(node.test))
        return (node.body if test.value else node.orelse) if isinstance(test, ast.Constant) else None

    def _live(self, nodes: list[ast.stmt]) -> Iterator[ast.stmt]:
        for node in nodes:
            live = self._live_branch(node)
            yield from [node] if live is None else self._live(live)

    def _is_declaration(self, node: ast.stmt) -> bool:
        if isinstance(node, ast.Delete):
            return all(isinstance(each, ast.Name) and each.id in self.scopes.imports for each in node.targets)
        if is_metadata(self.scopes, node):
            return "__slots__" not in self.source.lines[node.lineno - 1]
        return is_typing(self.scopes, getattr(node, "value", None) or node) and not self._is_read_as_type(node)

    def _is_read_as_type(self, node: ast.stmt) -> bool:
        """Tell whether an alias stands for a type that a framework reads."""
        names = (each for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store))
        users = (self.scopes.statement(read) for name in names for read in self.scopes.reads(name))
        owners = (each if isinstance(each, Function) else self.scopes.parent[each] for each in users)
        return any(self._context.reads_annotations(self.source, owner) for owner in owners)

    def _is_only_words(self, node: ast.stmt) -> bool:
        if isinstance(node, ast.Expr) and is_log_call(self.scopes, node.value):
            acting = (each for each in self._flow.effects.sources(node) if each is not node.value)
            return all(map(_asks_for_a_figure, acting))
        rule = self._flow.rule_for(node)
        is_local = isinstance(node, ast.Assign) and all(map(self.is_local, node.targets))
        return rule == LOGGING or (rule is not None and is_local and not self._held(node))

    def _names_literal(self, node: ast.stmt) -> bool:
        return (
            isinstance(node, ast.Assign) and self._local_literal(node.targets[0]) is not None and not node.targets[1:]
        )

    def _block(self, nodes: list[ast.stmt]) -> list[ast.stmt]:
        parent = self.scopes.parent[nodes[0]]
        acting = [each for each in self._live(nodes) if not self.is_idle(each)]
        if not isinstance(self.scopes.scope(nodes[0]), Function):
            return list(map(self.tree, acting))
        kept: list[ast.stmt] = []
        for node in reversed(acting):
            name = self._used_once(node)
            joined = inlined(name, self.tree(vars(node)["value"]), kept[0]) if name and kept else None
            kept[: joined is not None] = [joined or self.tree(node)]
        is_whole = nodes == getattr(parent, "body", None)
        ends = {ast.FunctionDef: ast.Return, ast.AsyncFunctionDef: ast.Return, ast.For: ast.Continue}
        return respelt_block(kept, ends.get(type(parent)) if is_whole else None)

    def _used_once(self, node: ast.stmt) -> str | None:
        """Return the local variable that the statement assigns, if it is assigned nowhere else and read once."""
        match node:
            case ast.Assign(targets=[ast.Name() as name]) | ast.AnnAssign(target=ast.Name() as name):
                variable = self.scopes.variable(name)
                is_once = self.is_local(name) and len(variable.bindings) == len(variable.reads) == 1
                return (
                    _unshadowed(name.id)
                    if is_once and not (self._sees_locals or "nonlocal" in self.source.text)
                    else None
                )
        return None

    def _copy(self, node: ast.AST, but: Sequence[str] = ()) -> ast.AST:
        kept = ((name, value) for name, value in ast.iter_fields(node) if name not in ANNOTATIONS)
        fields: dict[str, Any] = {name: [] if name in but else self.tree(value) for name, value in kept}
        match node:
            case ast.AnnAssign():
                return self._annotated(node, fields)
            case ast.arg():
                return ast.arg(_unshadowed(node.arg), self._annotation(node, self.scopes.scope(node)))
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                fields["returns"] = self._annotation(node, node)
            case ast.arguments() | ast.Call():
                fields |= self._passing(node, fields)
        return _without_idle_parts(type(node)(**fields))

    def _passing(self, node: ast.arguments | ast.Call, fields: dict[str, Any]) -> dict[str, Any]:
        """Return the fields without the defaults that no call uses, or with as few keywords as can be."""
        if isinstance(node, ast.Call):
            names = self._context.parameters_for(self.scopes, node) if fields["keywords"] else []
            return _by_position(fields["args"], fields["keywords"], names)
        function, is_unused = self.scopes.parent[node], self._context.callees.is_always_given
        used = [
            ast.keyword(_unshadowed(parameter.arg), self.tree(value))
            for parameter, value in defaults(node).items()
            if not (
                isinstance(function, Function)
                and (is_literal(value) or last_name(value))
                and is_unused(self.scopes, function, parameter.arg)
            )
        ]
        return {"defaults": used, "kw_defaults": []}

    def _annotated(self, node: ast.AnnAssign, fields: dict[str, Any]) -> ast.AST:
        kind = self._annotation(node, self.scopes.parent[node])
        if not self._is_field(node):
            return ast.Assign([fields["target"]], fields["value"])
        is_shared = "ClassVar" in ast.unparse(node.annotation)
        return ast.AnnAssign(fields["target"], kind or ast.Constant(is_shared), fields["value"], 1)

    def _is_field(self, node: ast.AnnAssign) -> bool:
        owner = self.scopes.parent[node]
        if constraints(node):
            return True
        # SQLAlchemy takes the type of one of these from its arguments alone.
        if not isinstance(owner, ast.ClassDef) or last_name(getattr(node.value, "func", None)) in {
            "Column",
            "relationship",
        }:
            return False
        makes_fields = any(not self.is_idle(each) for each in owner.decorator_list) or "NamedTuple" in map(
            last_name, owner.bases
        )
        return makes_fields or self._context.reads_annotations(self.source, owner)

    def _annotation(self, node: ast.AST, owner: ast.AST) -> ast.expr | None:
        written = getattr(node, "annotation", None) or getattr(node, "returns", None)
        if written and self._context.reads_annotations(self.source, owner):
            return self._type(written)
        return ast.Tuple(self.tree(found)) if (found := constraints(node)) else None

    def _type(self, node: ast.expr) -> ast.expr:
        options = {dump(each): each for each in self._options(node)}
        # Which of several types comes first can decide how a value is converted. Where None stands cannot.
        listed = sorted(options.values(), key=lambda each: is_constant(each, None))
        return listed[0] if len(listed) == 1 else ast.Set(listed)

    def _options(self, node: ast.expr) -> Iterator[ast.expr]:
        match node:
            case ast.BinOp(op=ast.BitOr()):
                yield from (*self._options(node.left), *self._options(node.right))
            case ast.Subscript():
                yield from self._generic(last_name(node.value), node, getattr(node.slice, "elts", [node.slice]))
            case ast.Constant(value=str(text)):
                yield ast.Name(text)
            case ast.Name() if not self.scopes.dotted(node) or not self.scopes.is_library(node):
                yield ast.Name(node.id)
            case _:
                yield self.tree(node)

    def _generic(self, name: str, node: ast.Subscript, arguments: list[ast.expr]) -> Iterator[ast.expr]:
        if name in {"Optional", "Union"}:
            yield from (option for each in arguments for option in self._options(each))
            yield from [ast.Constant(None)] * (name == "Optional")
        else:
            inner = self.tree(arguments) if name == "Literal" else list(map(self._type, arguments))
            yield ast.Subscript(self.tree(node.value), ast.Tuple(inner))

    def _special(self, node: ast.AST) -> ast.AST | None:
        if not isinstance(node, ast.expr):
            return None
        if words := self._words(node):
            return words
        if isinstance(node, ast.Name | ast.Attribute):
            return self._name(node)
        if (outcome := self._context.versions.outcome(self.scopes, node)) is not None:
            return ast.Constant(outcome)
        return ast.Call(ast.Name("super"), [], []) if self._is_plain_super(node) else self._written_out(node)

    def _written_out(self, node: ast.expr) -> ast.expr | None:
        """Return what the call computes, if it is of a function that the change extracted or inlined."""
        if not isinstance(node, ast.Call) or node.keywords or not isinstance(node.func, ast.Name | ast.Attribute):
            return None
        formula = self._context.formula_named(getattr(self.tree(node.func), "id", ""))
        return formula and applied(*formula, self.tree(node.args))

    def _is_plain_super(self, node: ast.expr) -> bool:
        match node:
            case ast.Call(func=ast.Name(id="super"), args=[ast.Name(id=name), ast.Name(id="self" | "cls")]):
                return name == getattr(self.scopes.owner(node), "name", None)
        return False

    def _name(self, node: ast.Name | ast.Attribute) -> ast.expr | None:
        if isinstance(node, ast.Name) and self.is_local(node):
            return self._local(node)
        if (origin := self._origin(node)) is None:
            literal = self._class_literal(node) if isinstance(node, ast.Attribute) else None
            return literal and self._literal(literal)
        literal = self._context.literal_named(origin) if isinstance(node.ctx, ast.Load) else None
        return self._literal(literal) if literal else ast.Name(origin)

    def _local(self, node: ast.Name) -> ast.expr:
        is_altered = isinstance(self.scopes.parent[node], ast.AugAssign | ast.Delete)
        is_used = self.scopes.reads(node) or self._sees_locals or is_altered
        return self._local_literal(node) or ast.Name(_unshadowed(node.id) if is_used else "_")

    def _class_literal(self, node: ast.Attribute) -> ast.expr | None:
        holder, named = last_name(node.value), self._context.literal_named
        if holder in {"self", "cls"}:
            holder = getattr(self.scopes.owner(node), "name", "")
        elif holder not in self.scopes.classes:
            return None
        return named(f".{holder}.{node.attr}") or named(f".{node.attr}")

    def _origin(self, node: ast.Name | ast.Attribute) -> str | None:
        if dotted := self.scopes.dotted(node):
            return self.origin(dotted)
        if isinstance(node, ast.Attribute):
            return None
        # A class's field, or a function inside another.
        is_inner = self.scopes.variable(node).home is None or any(
            isinstance(self.scopes.scope(each), Function) for each in self.scopes.functions.get(node.id, ())
        )
        return node.id if is_inner else self._context.own(self.source.path, node.id)

    def origin(self, dotted: str) -> str | None:
        """Return the one name of something that is imported or built in, however it is spelt."""
        name = TYPING_MODULES.sub("typing.", self._context.origin(self.source.path, dotted) or "")
        return SAME_THING.get(name, name) or None

    def _literal(self, node: ast.expr) -> ast.expr:
        """Return the normal form of a literal, which may be another file's."""
        copy = type(node)(**{name: self._literal_field(value) for name, value in ast.iter_fields(node)})
        better = respelt(copy)
        assert isinstance(better, ast.expr)
        return better

    def _literal_field(self, value: Any) -> Any:
        if isinstance(value, list):
            return list(map(self._literal_field, value))
        return self._literal(value) if isinstance(value, ast.expr) else value

    @cached_property
    def _sees_locals(self) -> bool:
        lines = (line for line in self.source.lines if "s()" in line or "eval(" in line or "exec(" in line)
        return any(map(SEES_LOCALS.search, lines))

    def is_local(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Name) and isinstance(self.scopes.variable(node).home, Function | ast.Lambda)

    def _local_literal(self, node: ast.AST) -> ast.expr | None:
        """Return the value of a local variable that is only a name for a literal."""
        value = self.scopes.only_value(node) if self.is_local(node) and not self._sees_locals else None
        statement = self.scopes.parent[value] if value and is_literal(value) else None
        return self.tree(value) if isinstance(statement, ast.Assign) and self._only_names(statement, node) else None

    def _only_names(self, assignment: ast.Assign, variable: ast.AST) -> bool:
        """Tell whether it comes before any branch or read, and the change leaves the variable's value as it is."""
        is_first = isinstance(self.scopes.parent[assignment], Function)
        is_before = all(vars(read)["lineno"] > assignment.lineno for read in self.scopes.reads(variable))
        # Otherwise the edit would show only where the variable is read, on lines that nobody changed.
        return (
            is_first and is_before and not self._context.assigns_otherwise(self.source, assignment, last_name(variable))
        )

    def _words(self, node: ast.expr) -> ast.expr | None:
        """Return a stand-in for text that is only for people. It keeps what a program could depend on."""
        is_text = is_string(node) and not isinstance(self.scopes.parent[node], ast.JoinedStr | ast.FormattedValue)
        if (is_text or self.scopes.call_of(node)) and self._flow.rule_for(node) and not self._flow.acts(node):
            return ast.Name(f"words {self._held(node)}")
        return self._sentence(node, node if is_text else _template(node))

    def _sentence(self, node: ast.expr, text: ast.expr | None) -> ast.expr | None:
        """Return a stand-in for a sentence that is the node itself, or that the node fills in."""
        if text is None or self._is_looked_up(node) or not StringLiteral(self.scopes, text).is_prose:
            return None
        pieces = self.tree(getattr(node, "values", [])) if text is node else self._filled_in(node, text)
        return None if pieces is None else self._structure(text, pieces)

    def _structure(self, text: ast.expr, pieces: list[ast.expr]) -> ast.expr:
        fixed: list[ast.expr] = [each for each in pieces if isinstance(each, ast.Constant)] if pieces else [text]
        kept = [part for each in fixed for words in texts(each) for part in STRUCTURE.findall(words)]
        filled = [each for each in pieces if each not in fixed]
        return ast.Call(ast.Name(f"words {self._held(text)} {kept}"), filled, [])

    def _filled_in(self, node: ast.expr, template: ast.expr) -> list[ast.expr] | None:
        """Return the pieces of the f-string that does the same as this `format` or `%`."""
        whole: Any = self._copy(node)
        vars(whole).update(
            {"func": ast.Attribute(template, "format")} if isinstance(node, ast.Call) else {"left": template}
        )
        spelt = respelt(whole)
        return spelt.values if isinstance(spelt, ast.JoinedStr) else None

    def _held(self, node: ast.AST) -> list[str]:
        return [part for text in texts(node) for part in self._context.prose.held_in(text)]

    def _is_looked_up(self, node: ast.expr) -> bool:
        """Tell whether the program itself goes by the text, or fills it in."""
        parent = self.scopes.parent[node]
        if isinstance(parent, ast.Tuple | ast.List | ast.Set):
            return self._is_looked_up(parent)
        if isinstance(parent, ast.Call):
            return bool(
                re.fullmatch(
                    r"(starts|ends)with|r?(find|split|partition)|replace|index|get|pop", last_name(parent.func)
                )
            )
        return isinstance(parent, ast.Compare | ast.Subscript | ast.MatchValue) or node in getattr(parent, "keys", ())


def _template(node: ast.expr) -> ast.Constant | None:
    match node:
        case ast.Call(func=ast.Attribute(value=ast.Constant(value=str()) as text, attr="format")):
            return text
        case ast.BinOp(left=ast.Constant(value=str()) as text, op=ast.Mod()):
            return text
    return None


def _by_position(args: list[ast.expr], keywords: list[ast.keyword], names: list[str]) -> dict[str, Any]:
    args, keywords = list(args), list(keywords)
    is_spread = any(isinstance(each, ast.Starred) for each in args)
    while keywords and not is_spread and names[len(args) :][:1] == [keywords[0].arg]:
        args.append(keywords.pop(0).value)
    return {"args": args, "keywords": keywords}


def _asks_for_a_figure(node: ast.AST) -> bool:
    match node:
        case ast.Call(func=ast.Attribute(attr=method), args=[], keywords=[]):
            return not ALTERS.match(method.lstrip("_"))
    return False


def _unshadowed(name: str) -> str:
    return f"{name}_local" if hasattr(builtins, name) else name


def is_literal(node: ast.AST | None) -> bool:
    """Tell whether the expression is a value that nothing can alter, written out."""
    allowed = (ast.Constant, ast.Tuple, ast.UnaryOp, ast.BinOp, ast.operator, ast.unaryop, ast.expr_context)
    return node is not None and all(isinstance(each, allowed) for each in ast.walk(node))


def _does_nothing(node: ast.stmt) -> bool:
    return isinstance(node, ast.Pass) or is_prose(node) or (is_for_types(node) and not vars(node)["orelse"])


def _without_idle_parts(node: ast.AST) -> ast.AST:
    """Drop from a copied node its bases' type arguments, its cause, and a name that its handler never uses."""
    match node:
        case ast.ClassDef():
            node.bases = [each.value if isinstance(each, ast.Subscript) else each for each in node.bases]
        case ast.Raise():
            # It alters only how a traceback reads.
            node.cause = None
        case ast.ExceptHandler(name=str(name)):
            # Where nothing else assigns it, the name is spelt as the module's.
            read = {each.id.rpartition(":")[2] for each in nodes_in(node.body) if isinstance(each, ast.Name)}
            node.name = None if read.isdisjoint({name, _unshadowed(name)}) else name
    return node
