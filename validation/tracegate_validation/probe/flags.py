"""Keeps the flags that silence a marker once it has fired in a test.

Each is a built-in name, since Python reads those as quickly as a local variable, and from any module.
"""

import ast
import builtins

_BUILTINS = vars(builtins)
_raised: dict[str, bool] = {}


def _name(key: int) -> str:
    return f"__tracegate_{key:x}__"


def flag_for(key: int) -> ast.expr:
    """Make the flag, and return the expression that reads it."""
    _raised[_name(key)] = _BUILTINS[_name(key)] = True
    return ast.Name(_name(key), ast.Load())


def lower(key: int) -> None:
    _BUILTINS[_name(key)] = False


def raise_all() -> None:
    _BUILTINS.update(_raised)


def placed(node: ast.expr | ast.stmt, line: int) -> None:
    """Put the node on a line, with those inside it that have no place yet."""
    for each in ast.walk(node):
        if not hasattr(each, "lineno") and isinstance(each, ast.expr | ast.stmt):
            vars(each).update(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
