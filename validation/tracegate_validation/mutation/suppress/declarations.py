"""Recognises code that is there for type checkers, packaging tools and other platforms."""

import ast
import re
from itertools import takewhile

from tracegate_validation.mutation.edit import Edit
from tracegate_validation.mutation.platforms import is_platform_test
from tracegate_validation.source.constraints import is_constraint
from tracegate_validation.source.scopes import Scopes, targets
from tracegate_validation.source.statements import Function
from tracegate_validation.source.syntax import is_constant, last_name

TYPING = ("typing.", "typing_extensions.", "collections.abc.")
TYPE_MAKERS = frozenset(
    {"TypeVar", "ParamSpec", "TypeVarTuple", "TypeAliasType", "TypedDict", "NewType", "assert_never", "reveal_type"}
)
NAMED_BY_FIRST_ARGUMENT = frozenset({"cast", "NamedTuple", "namedtuple"})
METADATA = re.compile(
    r"__(all|lazy_modules|slots|doc|(author|maintainer)\w*|email|contact|licen[cs]e|copyright|credits|status"
    r"|url|uri|homepage|title|summary|description|docformat|date|version\w*)__|verbose_name(_plural)?"
)
TYPE_NAME = re.compile(r"_*([A-Z]\w*[a-z]\w*|[A-Z]|JSON)")
VERSION_NAME = re.compile(r"_*version(_info|_tuple|_string)?", re.IGNORECASE)


def is_only_annotation(scopes: Scopes, edit: Edit) -> bool:
    """Tell whether the edit is in an annotation, and not in a constraint that acts at run time."""
    return _is_annotation(scopes, edit.node) and not _constrains(scopes, edit.node)


def _constrains(scopes: Scopes, node: ast.AST) -> bool:
    """Python never evaluates the annotation of a local variable."""
    statement = scopes.statement(node)
    is_local = isinstance(statement, ast.AnnAssign) and isinstance(scopes.scope(statement), Function)
    return not is_local and any(map(is_constraint, (node, *scopes.ancestors(node))))


def _is_annotation(scopes: Scopes, node: ast.AST) -> bool:
    for parent in scopes.ancestors(node):
        if node in (getattr(parent, "annotation", None), getattr(parent, "returns", None)):
            return True
        if type(node).__name__ in {"TypeVar", "ParamSpec", "TypeVarTuple", "TypeAlias"}:
            return True
        node = parent
    return False


def is_typing(scopes: Scopes, node: ast.AST) -> bool:
    """Tell whether the node is part of a declaration that only type checkers read."""
    around = (node, *scopes.ancestors(node))
    if any(_is_for_checkers(scopes, each) for each in around):
        return True
    return any(_declares_alias(scopes, each) for each in around) and not _constrains(scopes, node)


def _typing_name(scopes: Scopes, node: ast.AST) -> str:
    dotted = scopes.dotted(node)
    return dotted.rpartition(".")[2] if dotted.startswith(TYPING) or dotted == "collections.namedtuple" else ""


def _is_for_checkers(scopes: Scopes, node: ast.AST) -> bool:
    match scopes.parent.get(node):
        case ast.If(test=test, orelse=orelse) if _is_type_checking(scopes, test):
            return node not in orelse
        case ast.ClassDef() if isinstance(node, ast.Subscript | ast.keyword):
            return isinstance(node, ast.Subscript) or node.arg == "total"
        case ast.Call(func=function, args=[first, *_]) if first is node and _is_named_first(scopes, function):
            return True
    return _declares_type(scopes, node)


def _is_type_checking(scopes: Scopes, node: ast.expr) -> bool:
    if values := scopes.values(node) if last_name(node) == "TYPE_CHECKING" else []:
        return all(is_constant(each, False) for each in values)
    return _typing_name(scopes, node) == "TYPE_CHECKING"


def _is_named_first(scopes: Scopes, function: ast.expr) -> bool:
    return _typing_name(scopes, function) in NAMED_BY_FIRST_ARGUMENT


def _declares_type(scopes: Scopes, node: ast.AST) -> bool:
    match node:
        case ast.Call(func=function) | ast.Expr(value=ast.Call(func=function)):
            return _typing_name(scopes, function) in TYPE_MAKERS
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            return any(_typing_name(scopes, each) == "overload" for each in node.decorator_list)
        case ast.Assign(targets=[ast.Name(id="TYPE_CHECKING")], value=value):
            return is_constant(value, False)
    return False


def _declares_alias(scopes: Scopes, node: ast.AST) -> bool:
    match node:
        case ast.AnnAssign(annotation=annotation) if "TypeAlias" in ast.unparse(annotation):
            return True
        case ast.Assign(targets=[ast.Name() as name], value=value):
            return _is_alias(scopes, name, value)
    return False


def _is_alias(scopes: Scopes, name: ast.Name, value: ast.expr) -> bool:
    """A name for a type that only annotations use."""
    if not (TYPE_NAME.fullmatch(name.id) and _is_type(scopes, value)):
        return False
    reads = scopes.reads(name)
    used_as_type = all(_is_annotation(scopes, each) or _is_type_argument(scopes, each) for each in reads)
    return used_as_type and (bool(reads) or not isinstance(value, ast.Name | ast.Attribute))


def _is_type_argument(scopes: Scopes, node: ast.AST) -> bool:
    around = list(scopes.ancestors(node))
    if any(isinstance(each, ast.Subscript | ast.Call) and _is_type(scopes, each) for each in around):
        return True
    place = scopes.call_of(node)
    return bool(place and place[1] == 0 and _typing_name(scopes, place[0].func) == "cast")


def _is_type(scopes: Scopes, node: ast.AST) -> bool:
    match node:
        case ast.BinOp(left=left, op=ast.BitOr(), right=right):
            return all(is_constant(side, None) or _is_type(scopes, side) for side in (left, right))
        case ast.Subscript(value=value):
            return _is_type(scopes, value)
        case ast.Call(func=function):
            return _typing_name(scopes, function) in TYPE_MAKERS
    builtin = scopes.dotted(node) in {"int", "float", "str", "bytes", "bool", "list", "dict", "set", "tuple", "type"}
    is_member = TYPE_NAME.fullmatch(last_name(getattr(node, "value", None)))  # as `Mode.Read` is of an enumeration
    return builtin or bool(_typing_name(scopes, node) or (TYPE_NAME.fullmatch(last_name(node)) and not is_member))


def is_interface(scopes: Scopes, function: Function) -> bool:
    """Tell whether the function is an abstract method, or a protocol's."""
    bases = getattr(scopes.parent[function], "bases", ())
    names = {_typing_name(scopes, base.value if isinstance(base, ast.Subscript) else base) for base in bases}
    return "Protocol" in names or "abc.abstractmethod" in map(scopes.dotted, function.decorator_list)


def is_metadata(scopes: Scopes, node: ast.AST) -> bool:
    """Tell whether the node is part of `__all__`, a version number or their like."""
    statement = scopes.statement(node)
    match statement:
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id="__all__")))):
            return True
    names = [last_name(target) for target in targets(statement)]
    if not names or (isinstance(scopes.scope(statement), Function) and names != ["__doc__"]):
        return False
    is_release = _is_release(vars(statement)["value"])
    return all(METADATA.fullmatch(name) or (is_release and VERSION_NAME.fullmatch(name)) for name in names)


def _is_release(value: ast.AST | None) -> bool:
    """A bare number may be a protocol's or a format's version, which is behaviour."""
    if isinstance(value, ast.Tuple):
        return len(value.elts) > 2 and all(isinstance(each, ast.Constant) for each in value.elts)
    return isinstance(value, ast.Constant) and bool(re.match(r"'v?\d+\.\d+", ascii(value.value)))


def is_platform_check(scopes: Scopes, edit: Edit) -> bool:
    """Tell whether the edit is inside a platform check. One run cannot show where the line between platforms lies."""
    if edit.old in {"==", "!=", "in", "not in"}:
        return False
    altered = edit.node.test if isinstance(edit.node, ast.IfExp) else edit.subject
    around = takewhile(lambda node: isinstance(node, ast.expr), (altered, *scopes.ancestors(altered)))
    return any(_asks_for_platform(scopes, node) for node in around)


def _asks_for_platform(scopes: Scopes, node: ast.AST) -> bool:
    if isinstance(node, ast.Compare) and last_name(node.left) == "__name__":
        return all(isinstance(each, ast.Constant) for each in node.comparators)
    is_question = isinstance(node, ast.Compare | ast.BoolOp) or last_name(getattr(node, "func", None)) == "startswith"
    is_choice = node is getattr(scopes.parent[node], "test", None)
    return (is_question or is_choice) and is_platform_test(scopes, node)
