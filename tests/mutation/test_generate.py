import ast
import inspect
import json.decoder
import re
import shlex
import textwrap
from collections import Counter

import pytest

from tracegate_contracts.errors import UnmeasurableError
from tracegate_validation.mutation.candidate import Part

POSTAGE = """
    def postage(grams, extra=2):
        "The price."
        if grams > 20:
            return 3
        return extra
"""
AWKWARD = """
def awkward(a, b, *rest, key=lambda item: item[0], **more):
    total = sum(x * 2 for x in a if not(x))
    total += a and b and-1 or"x"
    names = dict(one=1, two=None), f"{a + 1!r:>{b - 2}} {'é'.upper()}", "a" 'B'
    call(
        a,  # it's the first
        (b),
        *rest, key=~key, **more,
    )
    for item in a:
        if 0 < item <= b or item in[1]or item is not None:
            continue
        break
    match a:
        case -1 | True | {"k": 1, "K": 2}:
            b = None
        case (
            [x]
        ) if x > 1: b //= 2 ** x
    return(a)if"b"else a.split(",", 1)[-1].lstrip()
"""


def edits(found):
    return [(each.line, each.description) for each in found]


def test_a_function_is_mutated_in_its_defaults_statements_and_whole_body(mutants):
    assert [(each.line, each.description, each.part, list(each.statement_lines)) for each in mutants(POSTAGE)] == [
        (1, "`2` becomes `3`", Part.HEAD, [1]),
        (3, "`>` becomes `>=`", Part.STATEMENT, [3]),
        (3, "`20` becomes `21`", Part.STATEMENT, [3]),
        (4, "`3` becomes `4`", Part.STATEMENT, [4]),
        (1, "the body is emptied", Part.BODY, [1]),
    ]


def whole_file_mutants(code, mutation_operators):
    """The slow, obvious way: mutmut's operators on every node of the whole file."""
    import libcst as cst

    module, found = cst.parse_module(code), set()
    nodes = [module]
    for node in nodes:
        nodes += node.children
        for kind, _, operator in mutation_operators:
            try:
                for replacement in operator(node) if isinstance(node, kind) else ():
                    mutated = module.deep_replace(node, replacement).code
                    compile(mutated, "mutant", "exec")
                    found.add(ast.dump(ast.parse(mutated)))
            except (SyntaxError, cst.CSTValidationError):
                continue
    return found


# Without spaces in its strings, since prose has a mutant of its own.
REAL = re.sub(r'"[A-Z][^"\n]+"', lambda text: text[0].replace(" ", "_"), inspect.getsource(json.decoder.py_scanstring))


@pytest.mark.parametrize("code", [AWKWARD, REAL], ids=["awkward", "json"])
def test_the_mutants_are_those_of_mutmut_on_the_whole_file(mutants, code):
    # Here, since every worker would otherwise spend half a second on it.
    from mutmut.mutation.mutators import mutation_operators

    ours = [each for each in mutants(code) if each.operator in {name for _, name, _ in mutation_operators}]
    # Spaced out, since mutmut's own mutants of cramped code do not all parse.
    spaced = code.replace('(a)if"b"else', '(a) if "b" else').replace("and-1 or", "and -1 or ")
    assert Counter(ast.dump(ast.parse(each.text)) for each in ours) == Counter(
        whole_file_mutants(spaced, mutation_operators)
    )


@pytest.mark.parametrize("module", [shlex, textwrap])
def test_every_mutant_of_real_code_compiles_and_has_its_own_id_and_text(mutants, module):
    found = mutants(inspect.getsource(module))
    assert len(found) == len({each.id for each in found}) == len({each.text for each in found}) > 200
    for each in found[::3]:
        compile(each.text, "mutant", "exec")


@pytest.mark.parametrize(
    ("code", "emptied"),
    [
        ("def f(): return 1", "def f(): pass"),
        ('def f(): "doc"; a.b = 1; return 1', 'def f(): "doc"; pass'),
        ("def f():\n\tyield 1\n", "def f():\n\treturn; yield\n"),
        ("async def f():\r\n  x = 1\r\n  yield x\r\n", "async def f():\r\n  return; yield\r\n"),
        ("def f():\n  @g\n  def h():\n    yield\n  return h\n", "def f():\n  pass\n"),
        ("\f\ndef f(é):\n  'é'\n  return é  # last\n", "\f\ndef f(é):\n  'é'\n  pass  # last\n"),
    ],
)
def test_an_emptied_body_keeps_its_docstring_and_its_kind(mutants, code, emptied):
    assert next(each.text for each in mutants(code.encode()) if each.part is Part.BODY) == emptied


def test_a_call_statement_is_dropped_even_if_awaited(mutants):
    found = mutants("async def f(a):\n    a.open()\n    await a.close()\n")
    assert edits(found) == [
        (2, "`a.open()` is dropped"),
        (3, "`await a.close()` is dropped"),
        (1, "the body is emptied"),
    ]


@pytest.mark.parametrize("code", ["def f(cart):\n    cart.clear()\n", "x = g(a, a)", "x = not not a"])
def test_no_mutant_is_made_twice(mutants, code):
    found = [ast.dump(ast.parse(each.text)) for each in mutants(code)]
    assert len(found) == len(set(found)) > 0


@pytest.mark.parametrize(
    "code",
    [
        "for x in y:\n    break\n",
        "def f():\n    class A:\n        for x in y:\n            break\n",
        "def f():\n    try: g()\n    except* E:\n        for x in y: break\n",
        "def f():\n    a = (b := 1)\n    def g():\n        nonlocal b\n",
        "def f(a):\n  match a:\n    case [b]: pass\n    case 1: pass\n  def g():\n    nonlocal b\n",
        "x = dict(a=1, aXX=2)",
        "x = 0x1.real",
        f"x = [1, {hex(10**5000)}]",
        b"# coding: latin-1\nx = '\xff'\n",
    ],
    ids=range(9),
)
def test_a_mutant_that_would_not_compile_is_not_made(mutants, code):
    for each in mutants(code):
        compile(each.text.encode(each.symbol.source.encoding), "mutant", "exec")


def test_a_string_of_hundreds_of_pieces_is_mutated_piece_by_piece(mutants):
    found = mutants("x = (\n" + "'a' # it's \"a\"\n" * 400 + '"""b"""\n)')
    assert Counter(each.replacement for each in found) == {"None": 1, "'XXaXX'": 400, "'A'": 400}


def test_an_endless_chain_of_operands_is_past_the_limit(mutants):
    with pytest.raises(UnmeasurableError, match="too large to mutate"):
        mutants("x = " + " or ".join("a" * 900))


def test_nested_functions_are_symbols_of_their_own_but_classes_and_lambdas_are_not(mutants):
    found = mutants("""
        def outer():
            def inner(a=1):
                return 2
            class Local:
                size = 3
            return lambda: 4
    """)
    numbers = {each.replacement: each.symbol.id.partition("::")[2] for each in found if each.operator == "number"}
    assert numbers == {"2": "outer.inner", "3": "outer.inner", "4": "outer", "5": "outer"}


def test_of_a_module_only_the_changed_statements_and_heads_are_mutated(mutants):
    found = mutants("A = 1\nif A > 3:\n    B = 5\n", "A = 1\nif A > 2:\n    B = 5\n")
    assert edits(found) == [(2, "`>` becomes `>=`"), (2, "`3` becomes `4`")]


def test_a_dropped_case_belongs_to_the_head_of_its_match(mutants):
    found = mutants("match a:\n    case b.c:\n        x()\n    case _:\n        y()\n")
    dropped = [(each.line, each.description, list(each.statement_lines)) for each in found if each.operator == "match"]
    assert dropped == [(2, "`case b.c` is dropped", [1]), (4, "`case _` is dropped", [1])]


@pytest.mark.parametrize("target", ["def f(): ...", "class F: ..."])
def test_decorators_are_mutated_only_where_edited_and_never_for_tuning(mutants, target):
    before = f"@route(1)\n@retry(3)\n{target}"
    found = mutants(f"@route(1)\n@retry(5)\n@functools.lru_cache(maxsize=9)\n{target}", before)
    assert edits(each for each in found if not each.suppressed) == [(2, "`5` becomes `None`"), (2, "`5` becomes `6`")]


def test_ids_outlast_layout_comments_annotations_and_edits_to_other_statements(mutants):
    first = mutants("def f(a):\n    b = g(a, 'x')\n    return 1\n")
    second = mutants('\n\ndef f(a: T):\n  h()\n  b: T = g(  # note\n    (a),\n    "x",\n  )\n  return 1\n')
    assert {each.id for each in first} < {each.id for each in second}


def test_equal_statements_have_different_ids(mutants):
    found = mutants("def f(a):\n    a.add(1)\n    a.add(1)\n")
    assert len({each.id for each in found}) == len(found) == 7


def test_changed_lines_only_leaves_out_the_rest_of_the_function_and_of_a_long_statement(mutants):
    code = "def f(a):\n    a.b = 1\n    return g(\n        alpha=5,\n        alpine={},\n    )\n"
    everything = mutants(code.format(7), code.format(6))
    found = mutants(code.format(7), code.format(6), changed_lines_only=True)
    assert set(edits(found)) == {(5, "`alpine=7` is dropped"), (5, "`7` becomes `None`"), (5, "`7` becomes `8`")}
    assert [each.id for each in everything if each.on_changed_line] == [each.id for each in found]


@pytest.mark.parametrize(("line", "is_emptied"), [("return b", True), ("return b + 1", False)])
def test_the_emptied_body_stands_in_for_changed_lines_without_mutants(mutants, line, is_emptied):
    found = mutants(f"def f(a, b):\n    {line}\n", "def f(a, b):\n    return a\n", changed_lines_only=True)
    assert (Part.BODY in {each.part for each in found}) is is_emptied
