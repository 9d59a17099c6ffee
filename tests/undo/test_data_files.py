"""Templates, queries and data that ship with the product, and comments in other languages."""

import pytest

from tracegate_validation.source.changed_code import read_changed_code
from tracegate_validation.source.comments import without_comments
from tracegate_validation.undo.data_files import DataFile, data_files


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
