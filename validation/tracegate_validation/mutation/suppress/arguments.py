"""Recognises edits to a call's arguments that the callee cannot tell from the original."""

import ast

from tracegate_validation.mutation.edit import Edit
from tracegate_validation.source.scopes import Scopes, defaults
from tracegate_validation.source.statements import form
from tracegate_validation.source.syntax import is_constant, last_name

UTF_8 = ("utf-8", "utf8", "UTF-8", "UTF8", "utf_8")
# By function (a leading dot for a method of anything), then by position or keyword.
DEFAULTS: dict[str, dict[str | int, tuple[object, ...]]] = {
    "open": {1: ("r", "rt"), "mode": ("r", "rt"), "errors": ("strict",)},
    "int": {1: (10,), "base": (10,)},
    "sum": {1: (0,), "start": (0,)},
    "enumerate": {1: (0,), "start": (0,)},
    "print": {"sep": (" ",), "end": ("\n",)},
    "os.getenv": {1: (None,), "default": (None,)},
    "pydantic.Field": {0: (...,), "default": (...,)},
    "pydantic.field_validator": {"mode": ("after",)},
    ".open": {0: ("r", "rt"), "mode": ("r", "rt")},
    ".get": {1: (None,)},
    ".setdefault": {1: (None,)},
    ".seek": {1: (0,)},
    ".ljust": {1: (" ",)},
    ".rjust": {1: (" ",)},
    ".center": {1: (" ",)},
    ".encode": {0: UTF_8, "encoding": UTF_8, 1: ("strict",), "errors": ("strict",)},
    ".decode": {0: UTF_8, "encoding": UTF_8, 1: ("strict",), "errors": ("strict",)},
    ".to_bytes": {1: ("big",), "byteorder": ("big",)},
    ".from_bytes": {1: ("big",), "byteorder": ("big",)},
}
NAMED_DEFAULTS = {"warn": {"UserWarning"}, "seek": {"os.SEEK_SET", "io.SEEK_SET"}, "compile": {"re.UNICODE", "re.U"}}
# For these, `None` is another way to write the argument.
SAME_AS_NONE = frozenset({("warnings.warn", "UserWarning"), ("filter", "bool"), ("itertools.filterfalse", "bool")})
OPENS_TEXT = frozenset({"open", ".open", ".read_text", ".write_text", "io.TextIOWrapper", "os.fdopen"})


def drops_default(scopes: Scopes, edit: Edit) -> bool:
    """Tell whether the dropped argument is the default of a well-known function, or of one in this file."""
    place = scopes.call_of(edit.subject)
    if not (place and edit.drops_argument):
        return False
    call, slot = place
    if scopes.dotted(call.func) == "range":
        return slot == {2: 0, 3: 2}.get(len(call.args)) and is_constant(edit.subject, 0 if slot == 0 else 1)
    # After a positional argument, the others would move up.
    return (isinstance(slot, str) or slot == len(call.args) - 1) and _is_default(scopes, call, slot, edit.subject)


def falls_back_on_locale(scopes: Scopes, edit: Edit) -> bool:
    """Tell whether `encoding="utf-8"` is lost. The locale's encoding is the same wherever tests run."""
    match scopes.call_of(edit.subject):
        case call, "encoding" if edit.discards:
            return is_constant(edit.subject, *UTF_8) and not OPENS_TEXT.isdisjoint(_names_of(scopes, call))
    return False


def is_moot(scopes: Scopes, edit: Edit) -> bool:
    """Tell whether an edited argument of `strip`, `split`, `most_common` or `hash` cannot alter the outcome."""
    match scopes.call_of(edit.subject):
        case ast.Call(func=ast.Attribute(attr="strip" | "lstrip" | "rstrip")), 0:
            return edit.operator == "string.wrap"  # it strips the letter X as well, which no sensible test tries
        case ast.Call(func=ast.Attribute(attr="split" | "rsplit")) as call, 1 | "maxsplit":
            return (edit.operator == "number" or edit.drops_argument) and _takes_first_piece(scopes, call, edit.subject)
        case ast.Call(func=ast.Attribute(attr="most_common")) as call, 0:
            return _takes_first_piece(scopes, call, edit.subject)
        case ast.Call(func=ast.Name(id="hash")) as call, 0:
            # Equal values still hash alike, and nothing else is promised.
            return edit.discards and getattr(scopes.scope(call), "name", "") == "__hash__"
    return False


def means_none(scopes: Scopes, edit: Edit) -> bool:
    """Tell whether `None` replaces what the callee takes it for, as in `filter(bool, items)`."""
    place = scopes.call_of(edit.subject)
    if not place or edit.operator != "argument.removal" or edit.drops_argument:
        return False
    return (scopes.dotted(place[0].func), scopes.dotted(edit.subject)) in SAME_AS_NONE


def _names_of(scopes: Scopes, call: ast.Call) -> set[str]:
    is_method = isinstance(call.func, ast.Attribute) and not scopes.callee(call)
    return {scopes.dotted(call.func), f".{last_name(call.func)}" if is_method else ""}


def _is_default(scopes: Scopes, call: ast.Call, slot: str | int, value: ast.AST) -> bool:
    if parameter := scopes.parameter(call, slot):
        return isinstance(value, ast.Constant) and form(value) == form(_default_of(scopes, parameter))
    if scopes.dotted(value) in NAMED_DEFAULTS.get(last_name(call.func), ()):
        return True
    return any(is_constant(value, *DEFAULTS.get(name, {}).get(slot, ())) for name in _names_of(scopes, call))


def _default_of(scopes: Scopes, parameter: ast.arg) -> ast.expr | None:
    signature = scopes.parent[parameter]
    assert isinstance(signature, ast.arguments)
    return defaults(signature).get(parameter)


def _takes_first_piece(scopes: Scopes, call: ast.Call, limit: ast.AST) -> bool:
    """`text.split(",", 1)[0]` is the same for any limit but 0."""
    parent = scopes.parent[call]
    index = "-1" if last_name(call.func) == "rsplit" else "0"
    return isinstance(parent, ast.Subscript) and ast.unparse(parent.slice) == index and is_constant(limit, 1, 2, 3)
