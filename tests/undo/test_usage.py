"""A definition that no code names may come and go, unless something can find it all the same."""

import ast

import pytest

from tracegate_validation.source.project import Project
from tracegate_validation.undo.usage import Usage

PLAIN_DECORATORS = "abstractmethod cache cached_property classmethod contextmanager lru_cache() property wraps(g)"
PLAIN_DECORATORS += " asynccontextmanager dataclass define a.deleter deprecated final frozen a.getter overload override"
PLAIN_DECORATORS += " runtime_checkable a.setter staticmethod total_ordering unique"
PLAIN_BASES = "ABC Enum Flag IntEnum IntFlag StrEnum Generic[T] NamedTuple Protocol TypedDict dict metaclass=ABCMeta"
CALLED_BY_FRAMEWORKS = "get save clean_x validate_x delete dispatch perform_x has_x on_x run handle"
# Each file ends in the definition that is asked about, or in a class whose last member is. NAME is unique to its row.
FOUND = [
    "@app.task\ndef NAME(): ...",
    "def __NAME__(): ...",
    "def g(a): return getattr(a, 'NAME_' + a)\ndef NAME_x(): ...",
    "def g(a): return [x for x in dir(a) if x == 'NAME_%s' % a]\ndef NAME_x(): ...",
    "class NAME(Model): ...",
    "class NAME(metaclass=Registry): ...",
    "class NAME(declarative_base()): ...",
    "class NAMEBase(Model): ...\nclass NAME(NAMEBase): ...",
    "HOOK = 'NAME'\ndef NAME(): ...",
    "HOOK = 'post.m:NAME'\ndef NAME(): ...",
    "HOOK = 'post.m.NAME'\ndef NAME(): ...",
    "NAME = 1",
    "class NAMEOwner(dict):\n    def keys(self): ...",
    "class NAMEBase:\n    NAME = 1\nclass NAMEOwner(NAMEBase):\n    NAME = 2",
    "class NAMEOwner:\n    def NAME(self): super().NAME()",
    "FIELD = 'NAME'\nclass NAMEOwner:\n    def NAME(self): ...",
    "KIND = 'NAMEOwner'\nclass NAMEOwner:\n    def NAME(self): ...",
    "@register\nclass NAMEOwner:\n    def NAME(self): ...",
    "class NAMEOwner(View):\n    def NAME(self): ...",
    "class NAMEOwner(View):\n    def _NAME(self): ...",
    "class NAMEOwner(View):\n    def g(self, a): a.NAME()\n    def NAME(self): ...",
    "class NAMEView(NAMEOwner, View): ...\nclass NAMEOwner:\n    def NAME(self): ...",
    *(
        f"class NAMEOwner(View):\n    def g(self): self.{n}()\n    def {n}(self): ..."
        for n in CALLED_BY_FRAMEWORKS.split()
    ),
]
HIDDEN = [
    "def NAME(): ...",
    "def __NAME(): ...",
    "class NAME(NamedTuple('Row', [])): ...",
    "def NAME__(): ...",
    "PREFIX = 'NAME_'\ndef NAME_x(): ...",
    "class _NAME(Model): ...",
    "def g(): return NAME\nclass NAME(Model): ...",
    "class NAMEBase: ...\nclass NAME(NAMEBase): ...",
    "__all__ = ['NAME']\ndef NAME(): ...",
    "TEXT = 'see NAME'\ndef NAME(): ...",
    "def g(): ...\nNAME = 1",
    "class NAMEOwner:\n    def NAME(self): ...",
    "class NAMEOwner:\n    def NAME(self): super().other()",
    "class NAMEOwner:\n    def NAME(self): make().NAME()",
    "class NAMEOwner(View):\n    def g(self): self.NAME()\n    def NAME(self): ...",
    "class NAMEOwner(View):\n    def g(cls): cls.getNAME()\n    def getNAME(self): ...",
    "def g(a): a._NAME()\nclass NAMEOwner(View):\n    def _NAME(self): ...",
    *(f"@{each}\ndef NAME(): ..." for each in PLAIN_DECORATORS.split()),
    *(f"class NAME({each}): ..." for each in PLAIN_BASES.split()),
]


def usage_of(project, files):
    checkout = project.write(files).checkout()
    return Usage(Project(checkout, checkout.work))


def is_found(usage, path, text):
    owner = ast.parse(text)
    if getattr(owner.body[-1], "name", "").endswith("Owner"):
        owner = owner.body[-1]
    node = owner.body[-1]
    return usage.is_used_unseen(node, getattr(node, "name", None) or node.targets[0].id, owner, path)


def test_what_something_can_find_without_naming_it(project):
    rows = FOUND + HIDDEN
    files = {f"post/m{n}x.py": row.replace("NAME", f"thing{n}x") for n, row in enumerate(rows)}
    usage = usage_of(project, files)
    assert [row for row, file in zip(rows, files.items(), strict=True) if is_found(usage, *file)] == FOUND


def test_frameworks_look_names_up_in_modules_of_settings_and_hooks(project):
    looked_into = ["settings", "conf", "config", "urls", "asgi", "wsgi", "hooks", "plugins", "settings/live"]
    files = {f"post/{name}.py": "def g(): ...\nLIMIT = 1" for name in [*looked_into, "rates"]}
    files |= {"post/limits.py": "LIMIT = 1", "post/user.py": "import post.limits\ndef g(): ..."}
    usage = usage_of(project, files)
    assert [path[5:-3] for path, text in files.items() if is_found(usage, path, text)] == looked_into


@pytest.mark.parametrize(
    ("files", "acts"),
    [
        ({"post/a.py": "if TYPE_CHECKING:\n    register()"}, False),
        ({"post/a.py": "try:\n    register()\nexcept E:\n    pass"}, True),
        ({"post/a.py": "@register\nclass A: ..."}, True),
        ({"post/a.py": "class A:\n    def __init_subclass__(cls): ..."}, False),
        ({"post/a.py": "x = b.c = 1"}, True),
        ({"post/a.py": "x = 1\nx += 1\n'Text.'"}, False),
        ({"post/a.py": "from post import b", "post/b.py": "register()"}, False),
        ({"post/a/__init__.py": "from .b import c", "post/a/b.py": "register()"}, True),
        ({"post/a/__init__.py": "from post.a import b", "post/a/b.py": "A = 1"}, False),
    ],
)
def test_which_modules_act_when_they_are_imported(project, files, acts):
    assert usage_of(project, files).acts_when_imported(next(iter(files))) == acts
