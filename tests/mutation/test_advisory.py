"""The advisory classes, each beside the mutants that look like it and must block."""

import pytest

PRELUDE = """
import json, logging, subprocess, tempfile, time, requests, sqlalchemy as sa
from datetime import datetime, timedelta
from django.db import models
from django.db.models import Q
from django.urls import path
from pydantic import Field
from sqlalchemy.orm import mapped_column
from .store import find
log = logging.getLogger()
"""
RETRY = "def f(a): / >while a(): / >>time.sleep"
FIELD = "class A(B): / >a: Mapped[str] ="
ROUTE = "@app.get('/a', {}) / def f() -> Item: ..."
SETTINGS = """timeout read_timeout timeout_ms timeout_seconds backoff backoff_factor jitter max_workers concurrency
poll_interval ping_delay retry_delay check_interval bufsize buffer_size chunksize max_batch_size pool_size block_size
buffering compresslevel pool_recycle max_overflow backlog indent flush daemon echo thread_name_prefix"""
TAKE_A_SETTING = """wait settimeout listen ThreadPoolExecutor ProcessPoolExecutor Pool token_bytes token_hex
token_urlsafe iter_content recv timeout Timeout"""
OF_COLUMNS = "db_index lazy name back_populates related_query_name db_column max_length max_digits autoincrement"
EMPTY = "[] () {} frozenset() dict() list() tuple()"
TAKE_FLAGS = "add_argument mkdir touch unlink resolve sort splitlines to_bytes from_bytes"
TAKE_DATA = "dict SimpleNamespace replace evolve partial render_page get_or_create update exclude"
ACTIONS = """next read recv save send delete remove write commit flush close clear run start stop sync execute process
update create charge pay apply refresh reset purge clean fetch load submit cancel acquire release"""
ANSWERS = [
    "return a or 'It is late'",
    "yield a + 'It is late'",
    "g(a == 'It is late')",
    "g(a['It is late'])",
    *(f"return a.{name}('It is late')" for name in ("startswith", "endswith", "find", "index", "replace", "get")),
]
LIFETIMES = "exp token_expiry expires expires_in max_age LIFETIME timeout interval_seconds"
CLASSES = {
    "letter case": [
        ("x = a.headers['ETag']", "`'ETag'` becomes `'etag'`"),
        *((f"x = {name}(a, key=lambda b: b.upper())", "`upper` becomes `lower`") for name in ("sorted", "min", "max")),
        ("a.sort(key=lambda b: b.lower())", "`lower` becomes `upper`"),
    ],
    "name": [
        ("class A(Enum): / >RED = 'red'", "`'red'` becomes `None`"),
        ("x = [path('star/', a, name='b')]", "`'star/'` becomes `'XXstar/XX'`"),
        ("class A(TextChoices): / >RED = 'red'", "`'red'` becomes `None`"),
        *(
            (f"def f(a): / >Row = {maker}('Row', a) / >return Row", "`'Row'` becomes `'XXRowXX'`")
            for maker in ("namedtuple", "NamedTuple", "Enum", "make_dataclass")
        ),
        ("DEBUG = a.get('DEBUG')", "`'DEBUG'` becomes `'XXDEBUGXX'`"),
        ("def f(a): / >Meta = type('Meta', a, {}) / >return Meta", "`'Meta'` becomes `'XXMetaXX'`"),
    ],
    "pause": [
        (f"{RETRY}(0.5)", "`0.5` becomes `1.5`"),
        *((f"import {name} / {name}.sleep(7)", "`7` becomes `8`") for name in ("asyncio", "anyio", "trio", "gevent")),
        (f"{RETRY}(0.5)", "`time.sleep(0.5)` is dropped"),
        (f"PAUSE = 2 / {RETRY}(PAUSE * a.tries)", "`2` becomes `3`"),
    ],
    "setting": [
        ("tempfile.mkstemp(prefix=b(a), dir=c)", "`prefix=b(a)` is dropped"),
        ("class A: / >b: int = field(repr=False)", "`False` becomes `True`"),
        ("class A: / >b: int = field(repr=False)", "`field(repr=False)` becomes `None`"),
        ("x = zip(a, b, strict=True)", "`True` becomes `False`"),
        ("x = a.select_related('owner')", "`'owner'` becomes `None`"),
        *((f"find(a, {name}=7)", "`7` becomes `8`") for name in SETTINGS.split()),
        *((f"a.{name}(7)", "`7` becomes `8`") for name in TAKE_A_SETTING.split()),
        *((f"{FIELD} Column({name}=7)", "`7` becomes `8`") for name in OF_COLUMNS.split()),
        *((f"{FIELD} Column({kind}(7))", "`7` becomes `8`") for kind in ("Unicode", "Text", "VARCHAR", "BigInteger")),
        *((f"{FIELD} {maker}(name='b')", "`'b'` becomes `'XXbXX'`") for maker in ("relationship", "UniqueConstraint")),
        *((f"{name} = 120", "`120` becomes `121`") for name in LIFETIMES.split()),
        *((f"a.{name}('b')", "`'b'` becomes `'XXbXX'`") for name in ("defer", "prefetch_related", "joinedload")),
        *((f"{FIELD} {maker}(repr=False)", "`False` becomes `True`") for maker in ("ib", "Field")),
        ("a.wait_for(b, 7)", "`7` becomes `8`"),
        ("x = iter(lambda: a.fetchmany(512), [])", "`512` becomes `513`"),
        ("find(a, timeout=(7, 9))", "`7` becomes `8`"),
        ("def g(n): / >find(timeout=n) / g(7)", "`7` becomes `8`"),
        ("tempfile.mkstemp(suffix='.a')", "`'.a'` becomes `'XX.aXX'`"),
        ("x = sa.Index('b', a)", "`'b'` becomes `'XXbXX'`"),
        ("x = models.ForeignKey(a, related_name='b')", "`'b'` becomes `'XXbXX'`"),
        (f"{FIELD} Column(default=1, server_default=sa.text('7'))", "`server_default=sa.text('7')` is dropped"),
        ("class Meta: / >db_table = 'b'", "`'b'` becomes `'XXbXX'`"),
        ("CACHE_MAXSIZE = 61", "`61` becomes `62`"),
        ("_MAX_CACHE = 500", "`500` becomes `501`"),
        ("TOKEN_TTL = 3600", "`3600` becomes `3601`"),
        ("subprocess.run(a, timeout=60)", "`timeout=60` is dropped"),
        ("LIMIT = 5 * 60 / def f(a): / >a.get(1, timeout=LIMIT)", "`*` becomes `/`"),
        ("def f(a, timeout=9): / >a.get(1, timeout=timeout)", "`9` becomes `10`"),
        ("while part := a.read(4096): b(part)", "`4096` becomes `4097`"),
        (f"{FIELD} mapped_column(sa.String(64), unique=True, index=False)", "`64` becomes `65`"),
        (f"{FIELD} mapped_column(sa.String(64), index=True)", "`True` becomes `False`"),
        (f"{FIELD} mapped_column(sa.String(64))", "`mapped_column(sa.String(64))` becomes `None`"),
        (f"{FIELD} models.CharField(max_length=40)", "`40` becomes `41`"),
        ("class A(B): / >__tablename__ = 'a'", "`'a'` becomes `'XXaXX'`"),
    ],
    "false value": [
        ("x = getattr(a, 'b', {})", "`{}` becomes `None`"),
        ("x = io.StringIO('')", "`''` becomes `None`"),
        ("done = False", "`False` becomes `None`"),
        ("done = None", '`None` becomes `""`'),
        ("x = a.get('k', []) or b", "`[]` is dropped"),
        ("a.setdefault('k', False)", "`False` is dropped"),
        ("class A: / >levels: Levels = ()", "`()` becomes `None`"),
        ("x = find(a, seen=set())", "`seen=set()` is dropped"),
        *((f"x = find(a, {empty})", f"`{empty}` is dropped") for empty in EMPTY.split()),
        ("if getenv('k', ''): ...", "`''` is dropped"),
        ("x = io.BytesIO(b'', a)", "`b''` is dropped"),
        ("x = find(a, 0)", "`0` becomes `None`"),
    ],
    "placeholder": [
        ("x = getattr(a, '__defaults__', None)", "`None` is dropped"),
        ("x = getattr(a, 'co_posonlyargcount', 0)", "`0` becomes `1`"),
        ("x = find(a.doc or '')", "`''` becomes `'XXXX'`"),
        ("x, y = a, ''", "`''` becomes `'XXXX'`"),
    ],
    "instant": [
        *((f"x = a > time.{clock}() + b", "`>` becomes `>=`") for clock in ("monotonic", "perf_counter", "time_ns")),
        ("x = a >= b - datetime.utcnow()", "`>=` becomes `>`"),
        ("from django.utils import timezone / x = a < timezone.now()", "`<` becomes `<=`"),
        ("x = a.until <= time.time()", "`<=` becomes `<`"),
        ("x = datetime.now() - a.since < b", "`<` becomes `<=`"),
    ],
    "dropped flag": [
        *((f"a.{name}(b, c=True)", "`c=True` is dropped") for name in TAKE_FLAGS.split()),
        ("@find(b, c=True) / def f(): ...", "`c=True` is dropped"),
        ("requests.post(a, verify=True)", "`verify=True` is dropped"),
        (f"{FIELD} db.Column(a, nullable=False)", "`nullable=False` is dropped"),
    ],
    "default argument": [
        ("json.dumps(a, default=str, separators=None)", "`separators=None` is dropped"),
        (ROUTE.format("response_model=Item"), "`response_model=Item` is dropped"),
        (ROUTE.format("status_code=200"), "`200` becomes `None`"),
        *(
            (f"find(a, {usual})", f"`{usual}` is dropped")
            for usual in ("status=200", "methods=['GET']", "type=str", "action='store'", "delimiter=','")
        ),
        ("a.add_argument(b, default=None)", "`default=None` is dropped"),
        (f"{FIELD} Column(b, default='')", "`default=''` is dropped"),
        ("a.open('w', newline='')", "`newline=''` is dropped"),
    ],
    "unused argument": [
        ("class A: / >def g(self, a, b): / >>return a / >def f(self): / >>self.g(c, d)", "`d` becomes `None`"),
        ("def g(a, b): / >return a / x = g(c, d)", "`d` becomes `None`"),
        ("def g(a, b='x'): / >return a", "`'x'` becomes `'XXxXX'`"),
    ],
    "wording": [
        (
            "class E(ValueError): / >def __init__(self, a): / >>super().__init__(repr(a)) / >>self.a = a",
            "`super().__init__(repr(a))` is dropped",
        ),
        ("old = deprecated(new, since='3.0')", "`since='3.0'` is dropped"),
        *((f"old = {name}(new, 'b')", "`'b'` becomes `'XXbXX'`") for name in ("_deprecate", "deprecation_shim")),
        *((f"{name}('git push')", "the text `git push` is replaced by other words") for name in ("echo", "secho")),
        *(
            (f"{FIELD} find({name}='b')", "`'b'` becomes `'XXbXX'`")
            for name in ("description", "placeholder", "detail")
        ),
        (f"{FIELD} find(error_messages={{'b': c}})", "`'b'` becomes `'XXbXX'`"),
        ("a.b = 'It is late'", "the text `It is late` is replaced by other words"),
        ("print(f'Saved {a} of the files')", "the text `Saved {a} of the files` is replaced by other words"),
        (ROUTE.format("label='Items'"), "`label='Items'` is dropped"),
        (ROUTE.format("responses={404: 'Gone'}"), "`404` becomes `405`"),
    ],
    "logging": [("def f(a): / >log.debug('%s', a.total()) / >a.b = 1", "`log.debug('%s', a.total())` is dropped")],
    None: [
        *((f"x = a.{name}(b, [])", "`[]` is dropped") for name in ("next", "anext", "max", "min", "sum", "reduce")),
        *((f"x = a.{name}(b, c=[])", "`c=[]` is dropped") for name in TAKE_DATA.split()),
        *((f"log.debug('%s', a.{name}())", f"`a.{name}()` becomes `None`") for name in ACTIONS.split()),
        *((f"def f(a): / >{use}", "the text `It is late` is replaced by other words") for use in ANSWERS),
        ("x = find(a, set(b))", "`set(b)` is dropped"),
        ("x = find(a, make())", "`make()` is dropped"),
        ("x = find(a, 1)", "`1` becomes `None`"),
        ("time.sleep(7)", "`time.sleep(7)` is dropped"),
        ("TOKEN_TTL = 61", "`61` becomes `62`"),
        ("MAX_CACHE = 59", "`59` becomes `60`"),
        ("def f(): / >ttl = 120 / >return ttl", "`120` becomes `121`"),
        ("x = a.read(4096)", "`4096` becomes `4097`"),
        ("x = dict(timeout=7)", "`7` becomes `8`"),
        ("def g(timeout): / >return timeout / x = g(timeout=7)", "`7` becomes `8`"),
        ("x = String(7)", "`7` becomes `8`"),
        ("x = Column(name='b')", "`'b'` becomes `'XXbXX'`"),
        (f"{FIELD} Column(b, server_default='7')", "`server_default='7'` is dropped"),
        ("x = [find('star/', a, name='b')]", "`'star/'` becomes `'XXstar/XX'`"),
        ("x = [path('star/', a)]", "`'star/'` becomes `'XXstar/XX'`"),
        ("x = a.filter(b, status=200)", "`status=200` is dropped"),
        (ROUTE.format("responses={4: 'Gone'}"), "`4` becomes `5`"),
        (ROUTE.format("responses={404: 7}"), "`404` becomes `405`"),
        ("x = find(label='b')", "`'b'` becomes `'XXbXX'`"),
        ("def g(a, b): / >return a / x = g(c, d.pop())", "`d.pop()` becomes `None`"),
        ("@wrap / def g(a, b): / >return a / x = g(c, d)", "`d` becomes `None`"),
        ("class A: / >def g(self, b): / >>return 1 / >def f(self): / >>self.g(d)", "`d` becomes `None`"),
        (
            "class E(B): / >def __init__(self, a): / >>super().__init__(repr(a)) / >>self.a = a",
            "`super().__init__(repr(a))` is dropped",
        ),
        ("x = a.until <= b.now", "`<=` becomes `<`"),
        ("x = a.until <= int(time.time())", "`<=` becomes `<`"),
        ("x = a.until == time.time()", "`==` becomes `!=`"),
        ("x = getattr(a, 'owner', None)", "`None` is dropped"),
        ("x = a.pop('k', [])", "`[]` is dropped"),
        ("x = a.filter(b, tags=[])", "`tags=[]` is dropped"),
        ("x = find([], a)", "`[]` is dropped"),
        ("x = a.name or ''", "`''` becomes `'XXXX'`"),
        ("x = a in ('', b)", "`''` becomes `'XXXX'`"),
        ("class A: / >b: int = field(repr=False, default=2)", "`field(repr=False, default=2)` becomes `None`"),
        ("x = [path('star/', a, name='b')]", "`'b'` becomes `'XXbXX'`"),
        ("old = deprecated(new, since='3.0')", "`new` becomes `None`"),
        ("def g(a, b='x'): / >return a + b", "`'x'` becomes `'XXxXX'`"),
        ("RED = 'red'", "`'red'` becomes `None`"),
        ("ROLE = 'admin'", "`'admin'` becomes `'XXadminXX'`"),
        ("def f(a): / >name = a['name'] / >return name", "`'name'` becomes `'XXnameXX'`"),
        ("tempfile.mkstemp(prefix=b(a), dir=c)", "`dir=c` is dropped"),
        ("TOKEN_TTL = 3600 / x = a > TOKEN_TTL", "`3600` becomes `3601`"),
        ("x = a.rfind(b, 0, c)", "`0` becomes `1`"),
        ("x = a.headers['ETag']", "`'ETag'` becomes `'XXETagXX'`"),
        ("x = a.lower()", "`lower` becomes `upper`"),
        (f"{RETRY}(a.wait)", "`time.sleep(a.wait)` is dropped"),
        (f"{RETRY}(2 ** a.tries)", "`**` becomes `*`"),
        ("LIMIT = 5 / a.get(1, timeout=LIMIT) / x = a > LIMIT", "`5` becomes `6`"),
        ("def f(a, timeout): / >a.get(1, timeout=timeout)", "`timeout=timeout` is dropped"),
        ("x = timedelta(days=30)", "`30` becomes `31`"),
        ("while part := a.read(16): b(part)", "`16` becomes `17`"),
        ("a.to_csv(b, index=False)", "`False` becomes `True`"),
        (f"{FIELD} mapped_column(sa.String(64), unique=True)", "`True` becomes `False`"),
        (f"{FIELD} mapped_column(default=0)", "`mapped_column(default=0)` becomes `None`"),
        (f"{FIELD} Field(b, max_length=40)", "`max_length=40` is dropped"),
        (f"{FIELD} Field(b, ge=0)", "`ge=0` is dropped"),
        ("requests.post(a, verify=False)", "`False` becomes `True`"),
        ("a.filter(b=c, deleted=False)", "`deleted=False` is dropped"),
        ("x = Q(b=c, deleted=False)", "`deleted=False` is dropped"),
        ("find(b, active=True)", "`active=True` is dropped"),
        ("x = max(a, default=None)", "`default=None` is dropped"),
        ("x = a.get('k', 0) + 1", "`0` is dropped"),
        (ROUTE.format("response_model=Public"), "`response_model=Public` is dropped"),
        (ROUTE.format("status_code=201"), "`status_code=201` is dropped"),
        ("class A: / >def g(self, b): ... / >def f(self): self.g(d)", "`d` becomes `None`"),
        ("def f(): / >return 'It is late'", "the text `It is late` is replaced by other words"),
        ("run('git push origin')", "the text `git push origin` is replaced by other words"),
        ("print('It is late')", "`print('It is late')` is dropped"),
        ("log.debug('%s', a.pop())", "`a.pop()` becomes `None`"),
        ("log.debug('%s', bill(a))", "`bill(a)` becomes `None`"),
    ],
}


@pytest.mark.parametrize(
    ("kind", "row", "description"), [(kind, *row) for kind, rows in CLASSES.items() for row in rows]
)
def test_the_class_of_a_mutant(mutants, program, kind, row, description):
    found = [each for each in mutants(PRELUDE + program(row), PRELUDE) if each.description == description]
    assert {(each.advisory_class, each.suppressed) for each in found} == {(kind, None)}


def test_twins_are_the_mutants_of_the_same_value_that_block(mutants, program):
    found = {each.description: each for each in mutants(program("x = find('Ab', 'Cd')"), "")}
    names = {each.id: each.description for each in found.values()}
    assert {names[twin] for twin in found["`'Ab'` becomes `'ab'`"].twins} == {
        "`'Ab'` becomes `'XXAbXX'`",
        "`'Ab'` becomes `None`",
        "`'Ab'` is dropped",
    }
    assert found["`'Ab'` becomes `'XXAbXX'`"].twins == ()
