"""Edits to a call's arguments that the callee cannot tell from the original."""

import ast
import re

from tracegate_validation.mutation.edit import Edit
from tracegate_validation.mutation.outline import Outline, defaults, is_constant, last_name
from tracegate_validation.statements import form

UTF_8 = ("utf-8", "utf8", "UTF-8", "UTF8", "utf_8")
# By function (a leading dot for a method of anything), then by position or keyword.
DEFAULTS: dict[str, dict[str | int, tuple[object, ...]]] = {
    "open": {1: ("r", "rt"), "mode": ("r", "rt"), "errors": ("strict",), "newline": (None,)},
    "int": {1: (10,), "base": (10,)},
    "sum": {1: (0,), "start": (0,)},
    "enumerate": {1: (0,), "start": (0,)},
    "sorted": {"reverse": (False,), "key": (None,)},
    "zip": {"strict": (False,)},
    "print": {"sep": (" ",), "end": ("\n",)},
    "os.getenv": {1: (None,), "default": (None,)},
    "subprocess.run": {"check": (False,), "shell": (False,)},
    "json.dumps": {"ensure_ascii": (True,), "sort_keys": (False,)},
    ".open": {0: ("r", "rt"), "mode": ("r", "rt")},
    ".get": {1: (None,)},
    ".setdefault": {1: (None,)},
    ".sort": {"reverse": (False,)},
    ".seek": {1: (0,)},
    ".ljust": {1: (" ",)},
    ".rjust": {1: (" ",)},
    ".center": {1: (" ",)},
    ".encode": {0: UTF_8, "encoding": UTF_8, 1: ("strict",), "errors": ("strict",)},
    ".decode": {0: UTF_8, "encoding": UTF_8, 1: ("strict",), "errors": ("strict",)},
    ".to_bytes": {1: ("big",), "byteorder": ("big",), "signed": (False,)},
    ".from_bytes": {1: ("big",), "byteorder": ("big",), "signed": (False,)},
}
NAMED_DEFAULTS = frozenset({("warn", "UserWarning"), ("seek", "os.SEEK_SET"), ("seek", "io.SEEK_SET")})
# Where each takes a name that it reads in any case.
CASELESS: dict[str, tuple[str | int, ...]] = {
    **dict.fromkeys((".encode", ".decode", ".read_text"), (0, "encoding")),
    **dict.fromkeys(("str", "bytes", "bytearray", ".write_text", "codecs.encode", "codecs.decode"), (1, "encoding")),
    **dict.fromkeys(("open", ".open", "io.TextIOWrapper", "os.fdopen"), ("encoding",)),
    **dict.fromkeys(("float", "decimal.Decimal", "codecs.lookup", "hashlib.new", ".fromhex"), (0,)),
}
OPENS_TEXT = frozenset({"open", ".open", ".read_text", ".write_text", "io.TextIOWrapper", "os.fdopen"})


def drops_default(outline: Outline, edit: Edit) -> bool:
    place = outline.call_of(edit.subject)
    if not (place and edit.drops_argument):
        return False
    call, slot = place
    if outline.dotted(call.func) == "range":
        return slot == {2: 0, 3: 2}.get(len(call.args)) and is_constant(edit.subject, 0 if slot == 0 else 1)
    # After a positional argument, the others would move up.
    return (isinstance(slot, str) or slot == len(call.args) - 1) and _is_default(outline, call, slot, edit.subject)


def changes_ignored_case(outline: Outline, edit: Edit) -> bool:
    place = outline.call_of(edit.subject)
    if not place or edit.operator not in {"string.lower", "string.upper"}:
        return False
    call, slot = place
    if outline.dotted(call.func).startswith("re.") and slot == 0:
        flags = [outline.dotted(part) for part in ast.walk(call)]
        # Escapes and group names keep their case.
        return not {"re.I", "re.IGNORECASE"}.isdisjoint(flags) and not re.search(r"\\[A-Za-z]|\(\?[^:]", edit.old)
    return any(slot in CASELESS.get(name, ()) for name in _names(outline, call))


def falls_back_on_locale(outline: Outline, edit: Edit) -> bool:
    """Without `encoding="utf-8"` a file is read in the locale's encoding, which is UTF-8 wherever tests run."""
    match outline.call_of(edit.subject):
        case call, "encoding" if edit.discards:
            return is_constant(edit.subject, *UTF_8) and not OPENS_TEXT.isdisjoint(_names(outline, call))
    return False


def is_moot(outline: Outline, edit: Edit) -> bool:
    match outline.call_of(edit.subject):
        case ast.Call(func=ast.Attribute(attr="strip" | "lstrip" | "rstrip")), 0:
            return edit.operator == "string.wrap"  # it strips the letter X as well, which no sensible test tries
        case ast.Call(func=ast.Attribute(attr="split" | "rsplit")) as call, 1 | "maxsplit":
            return (edit.operator == "number" or edit.drops_argument) and _takes_first_piece(
                outline, call, edit.subject
            )
    return False


def _names(outline: Outline, call: ast.Call) -> set[str]:
    is_method = isinstance(call.func, ast.Attribute) and not outline.callee(call)
    return {outline.dotted(call.func), f".{last_name(call.func)}" if is_method else ""}


def _is_default(outline: Outline, call: ast.Call, slot: str | int, value: ast.AST) -> bool:
    if parameter := outline.parameter(call, slot):
        return isinstance(value, ast.Constant) and form(value) == form(_default_of(outline, parameter))
    if (last_name(call.func), outline.dotted(value)) in NAMED_DEFAULTS:
        return True
    return any(is_constant(value, *DEFAULTS.get(name, {}).get(slot, ())) for name in _names(outline, call))


def _default_of(outline: Outline, parameter: ast.arg) -> ast.expr | None:
    signature = outline.parent[parameter]
    assert isinstance(signature, ast.arguments)
    return defaults(signature).get(parameter)


def _takes_first_piece(outline: Outline, call: ast.Call, limit: ast.AST) -> bool:
    """`text.split(",", 1)[0]` is the same for any limit but 0."""
    parent = outline.parent[call]
    index = "0" if last_name(call.func) == "split" else "-1"
    return isinstance(parent, ast.Subscript) and ast.unparse(parent.slice) == index and is_constant(limit, 1, 2, 3)
