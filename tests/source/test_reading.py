"""The small readers of source: comments, constraints, checks, names and classes."""

import ast
from types import SimpleNamespace

import pytest

from change.test_kinds import Files
from tracegate_validation.source.checks import only_runs_code
from tracegate_validation.source.classes import Classes, common_attributes
from tracegate_validation.source.comments import without_comments
from tracegate_validation.source.constraints import constraints
from tracegate_validation.source.modules import Modules, bound_by, string_constants
from tracegate_validation.source.namespace import Namespace
from tracegate_validation.source.parsing import Source


def namespace(code):
    return Namespace(Source.parse("a.py", code.encode()))


@pytest.mark.parametrize(
    ("suffixes", "text", "code"),
    [
        ("c cc cpp cxx h hpp cs go rs swift", "a // b\n\n/* c\nd */\nf(/**/)", "a\nf( )"),
        (
            "js cjs mjs ts cts mts java kt scala DART",
            "`// a` '/* b */' \"//\" \\// x://y // c",
            "`// a` '/* b */' \"//\" \\// x://y",
        ),
        ("sh bash zsh yaml yml graphql", "a # b\n'# c\n' $# \\#", "a\n'# c\0' $# \\#"),
        ("ini cfg conf properties", " # a\n; b\nc # d", "c # d"),
        ("sql", "a -- b\n/* c */'--' $x$ -- $x$", "a\n '--' $x$ -- $x$"),
        ("xml", "<!-- a\n--><![CDATA[<!-- b -->]]>", " <![CDATA[<!-- b -->]]>"),
        ("txt", "a # b\n\n", "a # b\n\n"),
    ],
)
def test_comments_are_told_from_code(suffixes, text, code):
    assert {without_comments(f"a.{suffix}", text) for suffix in suffixes.split()} == {code}


@pytest.mark.parametrize(
    ("path", "texts"),
    [
        ("a.sh", ["#!/bin/sh", "#SBATCH a", "cat <<-'E'\n# a", "cat << \\E\n# a"]),
        ("a.yml", ["a: |-\n # b", "- >2 \n # b"]),
        ("a.go", ["//go:embed", "// +build", "//export a", "/* #cgo */", "// #include", "/// <a>", "//# map"]),
        ("a.js", ["/*! a */", "/*@a*/", "/*#a*/", "// @jsx h", "/* webpackChunkName */"]),
        ("a.sql", ["/*+ a */", "-- name: a", "-- +goose", "--migrate:up", "-- changeset a"]),
    ],
)
def test_what_a_tool_reads_is_no_comment(path, texts):
    assert [without_comments(path, text).replace(" ", "") for text in texts] == [
        text.replace(" ", "") for text in texts
    ]


def test_the_calls_in_an_annotation_that_act_are_known():
    names = """Field StringConstraints BeforeValidator AfterValidator PlainValidator WrapValidator conint confloat
        condecimal constr conbytes conlist conset condate Gt Ge Lt Le Interval MultipleOf Len MinLen MaxLen Predicate
        Meta Query Path Body Header Cookie Form Depends Security Option Argument""".split()  # noqa: SIM905
    field = ast.parse(f"a: Annotated[int, Doc(), Field, {', '.join(f'x.{name}()' for name in names)}]").body[0]
    assert [call.func.attr for call in constraints(field)] == names


def test_a_test_that_checks_nothing_is_told_from_one_that_does():
    def only_runs(body, test="a.py::A::test[1]"):
        code = f"def rig(): a.ASSERT_called()\ndef idle(): idle()\nclass A:\n    def test(self, idle):\n        {body}"
        return only_runs_code(Modules(Files({"a.py": code}), [""]), test)

    calls = "raises warns deprecated_call fail check verify expect should compare snapshot match rig"
    assert [
        body for body in (*(f"{name}()" for name in calls.split()), "assert a", "assert 0", "raise") if only_runs(body)
    ] == []
    assert (only_runs("run()"), only_runs("assert True")) == (True, True)
    assert [only_runs("run()", test) for test in ("b.py::A::test", "a.py::test", "a.txt::a")] == [False] * 3


@pytest.mark.parametrize(
    ("code", "unbound"),
    [
        *(
            (f"try: a\nexcept {error}: b", "b")
            for error in ("ImportError", "(ModuleNotFoundError, OSError)", "NameError")
        ),
        ("try: a\nexcept OSError: b", "a b"),
        ("with c(AttributeError): a", "c"),
        ("with c(OSError): a", "c a"),
        ("if hasattr(a, 'x'): b\nelse: c", ""),
        ("a if find_spec('x') else b\nhasattr(c, 'x') and d\ne or f", "e f"),
        ("def f(a: A, b=c) -> B:\n    d = a\n    return d, e, [g for g in f]", "c e"),
        ("class A:\n    a = b\n    c = a\nc", "b c"),
        ("import a.b, c as d\ndef f(): global e\na, b, c, d, e", "b c"),
        ("match a:\n    case {**b}: b\n    case [*c]: c", "a"),
        ("if TYPE_CHECKING:\n    import a\na", "TYPE_CHECKING a"),
        *((f"{maker}\na", "") for maker in ("globals()", "locals()", "vars()", "exec(b)", "sys.modules", "__path__")),
        *((f"{maker}\na", "") for maker in ("def __getattr__(b): 1", "__getattr__ = 1", "global_enum")),
        ("b.exec(1)\na", "b a"),
    ],
)
def test_the_names_that_a_module_needs_and_lacks(code, unbound):
    assert " ".join(name.id for name in namespace(code).unbound()) == unbound


def test_only_the_definitions_near_some_lines_are_searched():
    module = namespace("class A:\n    def f():\n        a\n        def g(): b\n    @c\n    def h(): 1\nd")
    found = ["".join(name.id for name in module.unbound(range(line, line + 1))) for line in (1, 2, 4, 5, 7)]
    assert found == ["d", "abd", "abd", "cd", "d"]


def test_a_name_is_spelt_by_way_of_the_imports():
    module = namespace("import a.b, c.d as e\nfrom . import f\nfrom ..g import h as i\na.b, e.x, f, i.j, k.l")
    spelt = [module.spelling(node) for node in module.source.tree.body[-1].value.elts]
    assert spelt == ["a.b", "c.d.x", ".f", "..g.h.j", None]
    exports = ["", "__all__ = ['a']", "__all__ = ('a',)", "__all__ = a", "__all__ = []\n__all__ += a"]
    assert [namespace(code).computes_exports for code in exports] == [False, False, False, True, True]


def test_what_a_statement_binds_or_alters():
    code = "a.b[0], [*c] = d = 1\ne += 1\nf.g()\nimport h.i, j as k\nfor l in m: n = 1\no"
    assert ["".join(bound_by(node)) for node in ast.parse(code).body] == ["acd", "e", "f", "hk", "l", ""]
    assert string_constants(ast.parse("A = 'a' + b'\\xe9'\nB = 1")) == {"A": "aé", "B": ""}


@pytest.mark.parametrize(
    ("code", "is_plain"),
    [
        ("@final\n@a.dataclass(frozen=True)\nclass A(ABC, Generic[T], dict, metaclass=ABCMeta): 1", True),
        ("class A(Enum, IntEnum, StrEnum, NamedTuple, B): 1\nclass B: 1", True),
        ("class A(B): 1\nclass B(Model): 1", False),
        ("class A(forms.A): 1", False),
        ("@attrs\nclass A: 1", False),
        ("class A(metaclass=Meta): 1", False),
        *((f"class A: a.{name}", False) for name in ("setattr", "__setattr__", "__dict__", "vars", "__getattribute__")),
        ("class A:\n    def __getattr__(): 1", False),
    ],
)
def test_a_class_whose_source_shows_all_its_attributes_is_plain(code, is_plain):
    classes = Classes(SimpleNamespace(nodes_near=lambda word: namespace(code).nodes))
    assert classes.is_plain(classes.lineage("A")) is is_plain


def test_attributes_that_any_object_may_have():
    assert {
        "hour",
        "total_seconds",
        "quantize",
        "reconfigure",
        "getbuffer",
        "stem",
        "groupdict",
        "findall",
        "upper",
    } <= common_attributes()
    classes = Classes(
        SimpleNamespace(nodes_near=lambda word: namespace("x.a = self.b = x.c\nsetattr(x, 'd', 1)").nodes)
    )
    assert [name for name in "abcd" if classes.is_set_from_outside(name)] == ["a", "d"]
