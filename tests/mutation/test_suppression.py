"""Each row is a tiny program. Lines may be joined with ` / `; `>` stands for one level of indentation."""

import re

import pytest

PRELUDE = """
import logging, math, re, sys, time, typing as t, warnings
from typing import TYPE_CHECKING, cast, overload
log = logging.getLogger(__name__)
"""


@pytest.fixture
def notes(mutants):
    def of(program):
        lines = (re.sub(r"^>+", lambda marks: "    " * len(marks[0]), line) for line in program.split(" / "))
        return [(each.description, each.suppressed) for each in mutants(PRELUDE + "\n".join(lines), PRELUDE)]

    return of


NOTHING_TO_KILL = {
    "logging": [
        "def f(a): / >log.debug('%s of %d', a.name.upper(), len(a) + 1)",
        "audit = logging.getLogger('audit').getChild('x') / audit.addHandler(logging.NullHandler())",
        "def f(a): / >logging.getLogger('x').warning(f'{a + 1}', exc_info=True)",
        "def f(a): / >start = time.monotonic() / >log.info('took %s', time.monotonic() - start)",
        "def f(a): / >if a > 3 and log.isEnabledFor(10): / >>log.debug('big')",
        "def f(a): / >n = 0 / >for x in a: / >>n += 1 / >log.info('saw %d', n)",
        "def f(logger): / >logger.info('x')",
        "def f(out: logging.Logger): / >out.info('x')",
        "class A(B): / >def f(self): / >>self.log.error('x')",
        "class A: / >def __init__(self): / >>self.out = logging.getLogger('a') / >def f(self): / >>self.out.info('x')",
        "from .util import logger / def f(): / >logger.info('x')",
        "def note(text): / >log.info(text) / def f(): / >note('started')",
    ],
    "typing": [
        "T = t.TypeVar('T', bound='A', covariant=True)",
        "Rate = t.Union[int, 'A'] / Rates = dict[str, Rate] | None",
        "Rate: t.TypeAlias = 'int'",
        "from typing import * / Id = NewType('Id', int)",
        "if TYPE_CHECKING: / >Size = 4",
        "@overload / def f(a=1): / >return 2",
        "class A(t.Generic['T'], total=False): ...",
    ],
    "metadata": [
        "__lazy_modules__ = {'typing'}",
        "__all__ = ['a'] / __all__ += ['b'] / __all__.append('c')",
        "__version__ = '1.2' / VERSION = (1, 2, 3)",
    ],
    "trivial body": [
        "def f(): ...",
        "def f(): / >return None",
        "def f(): / >raise NotImplementedError",
        "def f(): / >return / >yield",
    ],
    "error wording": ["class Late(ValueError): / >def __init__(self, n): / >>super().__init__(f'{n + 1} days late')"],
    "platform check": ["if sys.version_info >= (3, 12): ..."],
}


@pytest.mark.parametrize(("rule", "program"), [(rule, row) for rule, rows in NOTHING_TO_KILL.items() for row in rows])
def test_some_code_needs_no_test_at_all(notes, rule, program):
    assert {note for _, note in notes(program)} == {rule}


SUPPRESSED = [
    ("def f(msg='too late'): / >raise Late(msg)", "`'too late'` becomes `'TOO LATE'`", "error wording"),
    ("try: ... / except E as e: / >e.add_note('a b')", "`e.add_note('a b')` is dropped", "error wording"),
    ("def make(): / >return logging.getLogger() / out = make() / out.info('x')", "`'x'` becomes `'X'`", "logging"),
    ("def f(a): / >if a < 0: return 0 / >if a > 9: return 9 / >return a", "`<` becomes `<=`", "same result"),
    ("def f(a: t.Literal[1]): ...", "`1` becomes `2`", "annotation"),
    ("x = cast('int', a)", "`'int'` becomes `None`", "typing"),
    ("def f(a): / >msg = 'too ' + a / >raise Late(msg)", "`+` becomes `-`", "error wording"),
    ("def f(a): / >raise Late('{} left'.format(a - 1), 404)", "`1` becomes `2`", "error wording"),
    ("def f(a): / >raise Late('empty')", "`'empty'` becomes `None`", "error wording"),
    ("def f(a): / >raise KeyError(a[1])", "`1` becomes `2`", "error wording"),
    ("def f(a): / >raise Late(show(a) + ' is late')", "`show(a) + ' is late'` becomes `None`", "error wording"),
    ("def f(a): / >assert a, 'no a'", "`'no a'` becomes `'NO A'`", "error wording"),
    ("def f(a): / >p = [] / >p.append('x') / >raise Late(', '.join(p))", "`p.append('x')` is dropped", "error wording"),
    ("def f(a): / >m = 'a b' / >if a > 1: / >>m = 'c d' / >raise Late(m)", "`>` becomes `>=`", "error wording"),
    ("LATE = 'too late' / def f(): / >raise Late(LATE)", "`'too late'` becomes `None`", "error wording"),
    (
        "def _why(a): / >return f'{a + 1} x' / def f(a): / >raise ValueError(_why(a))",
        "`1` becomes `2`",
        "error wording",
    ),
    ("def old(n): / >warnings.warn(f'{n} is old') / def f(): / >old('f')", "`'f'` becomes `'F'`", "error wording"),
    ("def f(): / >sys.exit('no luck')", "`'no luck'` becomes `'NO LUCK'`", "error wording"),
    ("def f(): / >warnings.warn('a b', Old, stacklevel=2)", "`2` becomes `3`", "stacklevel"),
    ("def f(self, ctx): / >self.fail('a b', ctx)", "`ctx` becomes `None`", "forwarded to an error"),
    ("p.add_argument('-n', help='how many')", "`help='how many'` is dropped", "help text"),
    ("x = 2 ** 2", "`**` becomes `*`", "same code"),
    ("def f(a): / >done = False / >while not done: / >>done = a()", "`False` becomes `None`", "same truth"),
    ("def f(**k): / >quiet = k.pop('q', False) / >if quiet: a()", "`False` becomes `None`", "same truth"),
    ("x = a * 1.0", "`*` becomes `/`", "same result"),
    ("import os / a.seek(n, os.SEEK_SET)", "`os.SEEK_SET` is dropped", "default argument"),
    ("while 1: ...", "`1` becomes `2`", "same truth"),
    ("x = sorted(a, reverse=False)", "`False` becomes `None`", "same truth"),
    ("x = a if a > b else b", "`>` becomes `>=`", "same result"),
    ("x = -a if a < 0 else a", "`<` becomes `<=`", "same result"),
    ("if a > top: / >a = top", "`>` becomes `>=`", "same result"),
    ("def f(a): / >if a < 0: / >>return 0 / >return a", "`<` becomes `<=`", "same result"),
    ("def f(a): / >for x in a: / >>break", "`break` becomes `return`", "same result"),
    ("def f(a): / >n = 0 / >if a: / >>n += a / >return n", "`+=` becomes `=`", "same result"),
    ("x = a.split(',', 1)[0]", "`1` becomes `2`", "same result"),
    ("x = a.strip('-')", "`'-'` becomes `'XX-XX'`", "same result"),
    ("match a: / >case 1: b() / >case _: pass", "`case _` is dropped", "same result"),
    ("class A: / >def __init__(self): / >>super().__init__()", "`super().__init__()` is dropped", "same result"),
    ("x = a.get(k, None)", "`None` is dropped", "default argument"),
    ("x = range(0, n)", "`0` is dropped", "default argument"),
    ("def g(a, b='x'): ... / x = g(k, b='x')", "`b='x'` is dropped", "default argument"),
    ("x = open(p, encoding='utf-8')", "`'utf-8'` becomes `None`", "default argument"),
    ("x = a.encode('ascii')", "`'ascii'` becomes `'ASCII'`", "case is ignored"),
    ("x = float('inf')", "`'inf'` becomes `'INF'`", "case is ignored"),
    ("x = re.compile('ab', re.I)", "`'ab'` becomes `'AB'`", "case is ignored"),
    ("Q = 'SELECT a FROM b'", "`'SELECT a FROM b'` becomes `'select a from b'`", "case is ignored"),
    ("db.execute('delete from a')", "`'delete from a'` becomes `'DELETE FROM A'`", "case is ignored"),
    ("x = reply.headers['ETag']", "`'ETag'` becomes `'etag'`", "case is ignored"),
    ("x = reply.headers.get('ETag', 'a')", "`'ETag'` becomes `'ETAG'`", "case is ignored"),
    ("import enum / class A(enum.Enum): / >B = enum.auto()", "`enum.auto()` becomes `None`", "same result"),
    (
        "from pydantic import Field / a = Field(None, title='A')",
        "`Field(None, title='A')` becomes `None`",
        "same result",
    ),
    ("from pydantic import Field / a = Field(..., gt=0)", "`...` is dropped", "default argument"),
    ("from pydantic import Field / a = Field(examples=[1])", "`1` becomes `2`", "help text"),
    ("import argparse / p = argparse.ArgumentParser(prog='a')", "`'a'` becomes `'A'`", "help text"),
    ("def __hash__(self): / >return hash(self.a)", "`self.a` becomes `None`", "same result"),
    ("while part := a.read(512): / >b.update(part)", "`512` becomes `513`", "same result"),
    ("class A(t.Protocol[T]): / >def f(self, a=1): ...", "`1` becomes `2`", "trivial body"),
    ("import abc / @abc.abstractmethod / def f(a=1): / >raise NotImplementedError", "`1` becomes `2`", "trivial body"),
    ("if a.get('k', False): ...", "`False` is dropped", "same truth"),
    ("x = a.get('k', []) or b", "`[]` becomes `None`", "same truth"),
    ("x = getenv('K', 'no').strip().lower() == 'yes'", "`'no'` becomes `'XXnoXX'`", "same result"),
    ("x = a.get('K', 'on').lower() in ('1', 'yes')", "`'on'` becomes `'ON'`", "same result"),
    ("x = a.find(b) != -1", "`find` becomes `rfind`", "same result"),
    ("a.sort(key=lambda b: b.lower())", "`lower` becomes `upper`", "case is ignored"),
    ("import threading / x = threading.Thread(name='a')", "`'a'` becomes `'A'`", "help text"),
    (
        "class A: / >def f(cls): / >>super().__init_subclass__(**kwargs)",
        "`super().__init_subclass__(**kwargs)` is dropped",
        "same result",
    ),
]
REAL_GAPS = [
    ("x = groupby(a, key=lambda b: b.lower())", "`lower` becomes `upper`"),
    (
        "class A(t.Generic[T]): / >def f(cls): / >>super().__init_subclass__(**kwargs) / >>a()",
        "`super().__init_subclass__(**kwargs)` is dropped",
    ),
    ("if a.pop('k', False): ...", "`False` is dropped"),
    ("if a.get('k', [1]): ...", "`[1]` is dropped"),
    ("x = a.get('k', [])", "`[]` is dropped"),
    ("x = a.get('k', 'ON').lower() == 'on'", "`'ON'` becomes `'XXONXX'`"),
    ("x = a.get('k', 'no') in ('yes', b)", "`'no'` becomes `'XXnoXX'`"),
    ("x = a.get('k', 'no').lower()", "`'no'` becomes `'XXnoXX'`"),
    ("x = a.get('k', 'no' f'{b}') == 'yes'", "`'no'` becomes `'XXnoXX'`"),
    ("x = a.find(b) > 0", "`find` becomes `rfind`"),
    ("def f(a): / >raise OSError(13 if a else 2)", "`13` becomes `14`"),
    ("Q = 'SELECT a FROM b'", "`'SELECT a FROM b'` becomes `'XXSELECT a FROM bXX'`"),
    ("Q = 'DELETE FROM a WHERE b=\"c\"'", "`'DELETE FROM a WHERE b=\"c\"'` becomes `'DELETE FROM A WHERE B=\"C\"'`"),
    ("x = 'Select one from these'", "`'Select one from these'` becomes `'select one from these'`"),
    ("x = reply.headers.get('ETag', 'a')", "`'a'` becomes `'A'`"),
    ("self.headers = {} / x = self.headers['ETag']", "`'ETag'` becomes `'etag'`"),
    ("from pydantic import Field / a = Field(None, gt=0)", "`Field(None, gt=0)` becomes `None`"),
    ("from pydantic import Field / a = Field(alias=None)", "`Field(alias=None)` becomes `None`"),
    ("def bucket(self): / >return hash(self.a)", "`self.a` becomes `None`"),
    ("while part := a.read(512): / >b.append(part)", "`512` becomes `513`"),
    ("class A(t.Protocol): / >def f(self, a=1): / >>return a", "`1` becomes `2`"),
    ("@command / def f(a=1): ...", "`1` becomes `2`"),
    ("__author__ = RATE = 2", "`2` becomes `3`"),
    ("order.add_note('a b')", "`'a b'` becomes `None`"),
    ("x = Parser(help=True)", "`True` becomes `False`"),
    ("def g(stacklevel): / >return stacklevel / x = g(stacklevel=2)", "`2` becomes `3`"),
    ("from .flags import TYPE_CHECKING / if TYPE_CHECKING: / >x = 1", "`1` becomes `2`"),
    ("def f(a, b): / >if a < 0: return 0 / >if b > 9: return 9 / >return a", "`<` becomes `<=`"),
    ("x = math.log(a, 2)", "`2` becomes `3`"),
    ("def f(a): / >math.log(a, 2)", "`2` becomes `3`"),
    ("def f(form): / >form.error('x')", "`form.error('x')` is dropped"),
    ("def f(): / >log = Journal() / >log.error('x')", "`log.error('x')` is dropped"),
    ("def f(logger: Journal): / >logger.error('x')", "`logger.error('x')` is dropped"),
    ("def f(ship): / >ship.log.error('x')", "`ship.log.error('x')` is dropped"),
    ("def warn(a): / >SEEN.append(a) / def f(): / >warn('a b')", "`'a b'` becomes `None`"),
    ("def f(a): / >log.info('%s', a.pop(0))", "`0` becomes `1`"),
    ("def f(a): / >log.info('%s', a.pop())", "`a.pop()` becomes `None`"),
    ("def f(a): / >log.info(f'{charge(a)}')", "`log.info(f'{charge(a)}')` is dropped"),
    ("def f(a, b): / >log.info(b > 1 and a.pop())", "`>` becomes `>=`"),
    ("def f(a): / >r = save(a) / >log.info(r)", "`save(a)` becomes `None`"),
    ("def f(a): / >n = a + 1 / >log.info(n) / >return n", "`1` becomes `2`"),
    ("def f(a): / >n = a + 1 / >log.info(n) / >return lambda n=n: n", "`1` becomes `2`"),
    ("def f(a): / >a.append(1) / >log.info(a)", "`1` becomes `2`"),
    ("def f(a): / >a += [1] / >log.info(a)", "`1` becomes `2`"),
    ("def f(a): / >b = a / >b += [1] / >log.info(b)", "`1` becomes `2`"),
    ("def f(a): / >if a > 1: / >>log.info('x') / >>return / >a.b()", "`>` becomes `>=`"),
    ("LIMIT = 5 / def f(): / >log.info(LIMIT)", "`5` becomes `6`"),
    ("def f(a): / >if a < 0: / >>raise Late('a b')", "`<` becomes `<=`"),
    ("def f(): / >raise Late('a b', 404)", "`404` becomes `405`"),
    ("def f(): / >raise Late('a b', code='late')", "`'late'` becomes `'LATE'`"),
    ("def f(): / >raise Late('late', 'a b')", "`'late'` becomes `'LATE'`"),
    ("def f(self): / >raise self.make_error('late')", "`'late'` becomes `'LATE'`"),
    ("def f(status): / >raise Late('a b', status)", "`status` becomes `None`"),
    ("def f(n): / >sys.exit(n)", "`n` becomes `None`"),
    ("def f(): / >sys.exit('no luck')", "`'no luck'` becomes `None`"),
    ("def f(a): / >raise Late(f'lost {a.pop()}')", "`f'lost {a.pop()}'` becomes `None`"),
    ("def f(): / >warnings.warn('a b', Old)", "`Old` becomes `None`"),
    ("def f(): / >warnings.warn('a b')", "`warnings.warn('a b')` is dropped"),
    ("def f(): / >print('a b')", "`'a b'` becomes `None`"),
    ("x = cast(int, a + 1)", "`1` becomes `2`"),
    ("def cast(a, b): ... / x = cast(1, b)", "`1` becomes `2`"),
    ("TYPE_CHECKING = True / if TYPE_CHECKING: / >x = 1", "`1` becomes `2`"),
    ("Number = int | float / x = isinstance(a, Number)", "`|` becomes `&`"),
    ("Flags = Mode.Read | Mode.Write", "`|` becomes `&`"),
    ("def f(k): / >return k.get('q', False)", "`False` becomes `None`"),
    ("x = a * 1", "`*` becomes `/`"),
    ("x = 1.0 * a", "`*` becomes `/`"),
    ("import os / a.seek(n, os.SEEK_END)", "`os.SEEK_END` is dropped"),
    ("VERSION = 2", "`2` becomes `3`"),
    ("def f(): / >done = False / >return done", "`False` becomes `None`"),
    ("x = a if a > b else c", "`>` becomes `>=`"),
    ("x = a if a > b else b + 1", "`>` becomes `>=`"),
    ("if a > top: / >top = a / >best = b", "`>` becomes `>=`"),
    ("def f(a): / >for x in a: / >>break / >return x", "`break` becomes `return`"),
    ("def f(a): / >n = 0 / >for x in a: / >>n += x / >return n", "`+=` becomes `=`"),
    ("x = getattr(a, b, None)", "`None` is dropped"),
    ("x = range(0, n, 2)", "`0` is dropped"),
    ("x = a.split(',', 1)[1]", "`1` becomes `2`"),
    ("x = open(p, encoding='latin-1')", "`'latin-1'` becomes `None`"),
    ("def f(): / >return False", "the body is emptied"),
]


@pytest.mark.parametrize(("program", "description", "rule"), SUPPRESSED + [(*row, None) for row in REAL_GAPS])
def test_a_rule_covers_what_no_test_should_pin_down_and_no_real_gap(notes, program, description, rule):
    assert {note for each, note in notes(program) if each == description} == {rule}
