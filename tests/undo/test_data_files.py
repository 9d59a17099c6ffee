"""Templates, queries and data that ship with the product, and comments in other languages."""

import pytest

from tracegate_validation.source.changed_code import read_changed_code
from tracegate_validation.source.comments import without_comments
from tracegate_validation.undo.data_files import DataFile, data_files

MARKUP = "mako htm jinja jinja2 j2 djhtml hbs mustache HTML"
NO_MARKUP = "py sh yml yaml json toml ini cfg conf js csv tf env"

MANY_ROWS = "".join(f"{number}\n" for number in range(4999))


@pytest.mark.parametrize(
    ("path", "old", "new", "is_unaltered"),
    [
        ("a.json", '{"a": 1}', '\ufeff{\r\n  "a": 1\r\n}', True),
        ("a.json", '{"a": 1}', '{"a": true}', False),
        ("a.json", '{"a": 1}', '{"a": 1', False),
        ("a.toml", "a = 1", "# Note\na=1", True),
        ("a.yaml", "a: 1\n", "# Note\na: 1  # one\n", True),
        ("a.yaml", "a: |\n  # one\n", "a: |\n  # two\n", False),
        ("a.sql", "SELECT 1 -- one", "-- A number\nSELECT 1", True),
        ("a.sql", "SELECT '-- one'", "SELECT '-- two'", False),
        ("a.csv", "#,a\n", "#,b\n", False),
        ("a.html", "<p>Hi {{name}}</p>", '{# Greets #}<h1 class="big">Hello, {{ name }}!</h1>', True),
        ("a.html", "{{ text }}", "{{ text | safe }}", False),
        ("a.html", "{% if admin %}{{ key }}{% endif %}", "{% if admin %}{% endif %}{{ key }}", False),
        ("a.html", '<form method="post">', '<form method="get">', False),
        ("a.html", '<input name="to">', '<input name="from">', False),
        ("a.html", "<script>send(1)</script>", "<script>send(2)</script>", False),
        *((f"a.{kind}", "Hi {{ a }}", "Hello {{ a }}", True) for kind in MARKUP.split()),
        *((f"a.{kind}.j2", "a {{ a }}", "b {{ a }}", False) for kind in NO_MARKUP.split()),
        ("templates/a.txt", "Hi {{ a }}", "Hello {{ a }}", True),
        ("post/templates/a.md", "Hi {{ a }}", "Hello {{ a }}", True),
        ("a.txt", "Hi {{ a }}", "Hello {{ a }}", False),
        ("a.txt", "a\nb\n", "\ufeffa\r\nb\r\n", True),
        ("a.toml", "a = 1", "\ufeffa = 1", True),
        ("a.html", "{{ a }}", "{% comment %}{{ b }}\n{% endcomment %}{{ a }}", True),
        ("a.html", "{% trans 'Hi' %} {{ _('Bye') }}", '{%- translate "Hello" -%} {{ _("Ciao") }}', True),
        ("a.html", "{{ g('a b') }}", "{{ g('a  b') }}", False),
        ("a.html", '<input class="a" name="to">', '<input class="b" name="to">', True),
        *(("a.mako", form % "a", form % "b", False) for form in ("${%s}", "$%s", "%%(%s)s", "{%s}", "<%% %s %%>")),
        ("a.mako", "  % if a:\n", "  % if b:\n", False),
        *(("a.html", f"<p {name}='a'>", f"<p {name}='b'>", False) for name in ("action", "hx-get", "onclick")),
        *(("a.html", f'<{tag} name="a">', f'<{tag} name="b">', False) for tag in ("select", "textarea")),
        ("a.sql.old.html", "Hi {{ a }}", "Hello {{ a }}", True),
        ("mytemplates/a.txt", "Hi {{ a }}", "Hello {{ a }}", False),
        (
            "a.html",
            "{{ a }}",
            "{# {{ b }} #}{%- comment -%}{{ c }}{%- endcomment -%}{%comment%}{%endcomment%}{{ a }}",
            True,
        ),
        ("a.html", "{{ a }}", "{{ a {# Why. #}}}{{ _('Hi') }}", True),
        *(("a.mako", form % "ab", form % "ac", False) for form in ("${%s.x}", "$%s", "%%(%s)s", "{%s}", "{%% %s %%}")),
        ("a.mako", "Hi\n% if a:\n", "Hi\n% if b:\n", False),
        ("a.html", "{{ a\n}}", "{{ b\n}}", False),
        ("a.html", "<script>\nsend(1)\n</script>", "<script>\nsend(2)\n</script>", False),
        ("a.html", '{{ g("a b") }}', '{{ g("a  b") }}', False),
        ("a.html", "{{ a + b }}", "{{ a - b }}", False),
        ("a.html", "{{ a if b }}", "{{ aif b }}", False),
        ("a.html", '<form action="/a">', '<form action="/b">', False),
        ("a.toml", "a = 1", "a = ", False),
        ("a.sql.j2", "SELECT {{ a }} FROM b", "SELECT {{ a }} FROM c", False),
    ],
)
def test_which_edits_change_nothing(path, old, new, is_unaltered):
    assert DataFile(path, old.encode(), new.encode()).is_unaltered == is_unaltered


def test_each_row_is_undone_alone_unless_that_breaks_the_file():
    rows = '{{\n"a": {},\n"b": {},\n"c": 0{}\n}}\n'.format
    file = DataFile("a.json", rows(1, 2, "").encode(), rows(3, 4, ',\n"d": 5').encode())
    undone = [undo.files["a.json"][1].decode() for undo in file.pieces()]
    assert rows(1, 4, ',\n"d": 5') in undone
    assert rows(3, 2, ',\n"d": 5') in undone
    assert rows(3, 4, "") in undone


@pytest.mark.parametrize(
    ("path", "old", "new", "whole", "pieces"),
    [
        ("a.csv", "a,1\nb,2\n", "a,1\nb,3\n", (2, "`b,2` becomes `b,3`"), []),
        (
            "a.csv",
            "z\na,1\nb,2\nc,3\n",
            "z\na,4\nc,5\nd,6\n",
            (2, "`a,1` becomes `a,4`, with 3 more"),
            [
                (2, "z\na,1\nc,5\nd,6\n"),
                (3, "z\na,4\nb,2\nc,5\nd,6\n"),
                (3, "z\na,4\nc,3\nd,6\n"),
                (4, "z\na,4\nc,5\n"),
            ],
        ),
        ("a.csv", "a\nb\n", "a\n", (1, "`b` is removed"), []),
        (
            "a.yaml",
            "# One\na: 1\n",
            "# Two\na: 2\n",
            (1, "`# One` becomes `# Two`, with 1 more"),
            [(2, "# Two\na: 1\n")],
        ),
        (
            "a.html",
            "{{ a }}\n{{ b }}\n",
            "{% if c %}\n{{ a }}\n{% endif %}\n{{ b.x }}\n",
            (1, "`{% if c %}` is added, with 2 more"),
            [(1, "{{ a }}\n{{ b.x }}\n"), (4, "{% if c %}\n{{ a }}\n{% endif %}\n{{ b }}\n")],
        ),
        ("a.bin", "\0a\nb\n", "\0c\nd\n", (1, "the file is edited"), []),
        ("a.csv", "a\n" * 5001, "b\n", (1, "the file is edited"), []),
        ("a.csv", MANY_ROWS + "a\n", MANY_ROWS + "b\n", (5000, "`a` becomes `b`"), []),
        ("a.csv", "\na\r\nb\r\nc\r\n", "\na\nb\nc\nd\n", (5, "`d` is added"), []),
        ("a.csv", "", "a\nb\n", (1, "`a b` is added"), []),
        (
            "a.csv",
            "a,1\nb,2\n",
            "z\na,3\nb,4\n",
            (1, "`z` is added, with 2 more"),
            [(1, "a,3\nb,4\n"), (2, "z\na,1\nb,4\n"), (3, "z\na,3\nb,2\n")],
        ),
        (
            "a.json",
            '{"a": 1, "b": 2}',
            '{"a": 3, "b": 4}',
            (1, '`{"a": 1,` becomes `{"a": 3,`, with 1 more'),
            [(1, '{"a": 1, "b": 4}'), (1, '{"a": 3, "b": 2}')],
        ),
        (
            "a.toml",
            "a = [\n1]\nz = 0\n",
            "a = [[\n1]]\nz = 0\n",
            (1, "`a = [` becomes `a = [[`, with 1 more"),
            [(1, "a = [\n1]\nz = 0\n")],
        ),
        ("a.csv", "a\nb\n", None, (1, "the file is deleted"), []),
    ],
    ids=range(14),
)
def test_where_each_undo_of_a_file_is_and_what_it_gives(path, old, new, whole, pieces):
    file = DataFile(path, old.encode(), new and new.encode())
    undo = file.whole()
    assert (undo.symbol, (undo.line, undo.description)) == (f"{path}::<file>", whole)
    assert undo.files == {path: (file.new, file.old)}
    assert [(each.line, each.files[path][1].decode()) for each in file.pieces()] == pieces
    assert all(
        each.parts <= undo.parts and (each.id == undo.id) == (each.parts == undo.parts) for each in file.pieces()
    )


def test_a_file_in_another_encoding_is_compared_and_undone_byte_for_byte():
    file = DataFile("a.csv", b"a,\xe9\nb,1\n", b"a,\xe8\nb,2\n")
    assert (file.is_unaltered, file.whole().description) == (False, r"`a,\xe9` becomes `a,\xe8`, with 1 more")
    assert [each.files["a.csv"][1] for each in file.pieces()] == [b"a,\xe9\nb,2\n", b"a,\xe8\nb,1\n"]


@pytest.mark.parametrize(("rows", "pieces"), [(20, 20), (21, 0)])
def test_a_file_with_many_edits_is_undone_only_as_a_whole(rows, pieces):
    old, new = ("".join(f"row{n},{value}\n" for n in range(rows)).encode() for value in (1, 2))
    assert len(list(DataFile("a.csv", old, new).pieces())) == pieces


def test_an_undos_id_goes_by_the_file_and_both_of_its_contents():
    files = [("a.csv", b"1", b"2"), ("b.csv", b"1", b"2"), ("a.csv", b"3", b"2"), ("a.csv", b"1", b"3")]
    assert len({DataFile(*each).whole().id for each in files}) == len(files)


def test_only_the_products_old_files_are_undone(project):
    undone = ["post/prompts/a.md", "post/rates.json", "post/templates/a.md"]
    old = dict.fromkeys([*undone, "post/README.md", "post/link.json", "tests/a.json"], "[1]")
    project.commit(old, {"post/m.py": "A = open('post/prompts/a.md'), open('post/README.md')"})
    project.write(dict.fromkeys([*old, "post/new.json"], "[2]")).shell("ln -sf rates.json post/link.json")
    assert [(file.path, file.old, file.new) for file in data_files(project.checkout())] == [
        (path, b"[1]", b"[2]") for path in undone
    ]


@pytest.mark.parametrize(
    ("path", "old", "new", "is_same"),
    [
        ("a.js", "// Opens teh menu.\nopen();", "/* Opens the menu. */\nopen();", True),
        ("a.js", "go('http://a // one');", "go('http://a // two');", False),
        ("a.js", "x = `\n// one\n`", "x = `\n// two\n`", False),
        ("a.go", "//go:build linux\n", "//go:build darwin\n", False),
        ("a.sh", "#!/bin/sh\n# teh\necho $#", "#!/bin/sh\n# the\necho $#", True),
        ("a.sh", "#!/bin/sh\n", "#!/bin/bash\n", False),
        ("a.sh", "cat <<END\n# one\nEND", "cat <<END\n# two\nEND", False),
    ],
)
def test_comments_in_other_languages(path, old, new, is_same):
    assert (without_comments(path, old) == without_comments(path, new)) == is_same


@pytest.mark.parametrize(("script", "gaps"), [("// Opens the menu.\nopen();", []), ("close();", ["outside-domain"])])
def test_only_a_change_beyond_the_comments_of_a_script_needs_a_reviewer(project, script, gaps):
    project.commit({"post/a.js": "// Opens teh menu.\nopen();"}).write({"post/a.js": script})
    assert [gap.code for gap in read_changed_code(project.checkout()).gaps] == gaps


@pytest.mark.parametrize(("read", "undone"), [("zones.json", []), ("rates.json", ["post/rates.json"])])
def test_a_deleted_file_is_undone_unless_its_name_is_gone_too(project, read, undone):
    code = "def load():\n    return open({!r})\n"
    project.commit({"post/rates.json": "[1]", "post/m.py": code.format("rates.json")})
    project.write({"post/rates.json": None, "post/m.py": code.format(read)})
    assert [file.path for file in data_files(project.checkout())] == undone


@pytest.mark.parametrize(
    "tag", ["if", "for", "block", "with", "macro", "call", "filter", "autoescape", "blocktrans", "spaceless"]
)
def test_a_templates_tag_is_undone_with_its_end(tag):
    old, new = (
        "{{ a }}\n{{ b }}\n{{ c }}\n",
        f"{{%- {tag} x %}}\n{{{{ a }}}}\n{{% end{tag} %}}\n{{{{ b }}}}\n{{{{ d }}}}\n",
    )
    undone = [undo.files["a.html"][1].decode() for undo in DataFile("a.html", old.encode(), new.encode()).pieces()]
    assert undone == [old.replace("c", "d"), new.replace("{ d", "{ c")]
