"""Other spellings of a function's code are no edit. Their near neighbours are."""

from textwrap import indent

import pytest

HEAD = """\
import collections.abc, datetime, io, logging, os, select, socket, typing, warnings
from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING, cast

log = logging.getLogger()
"""
TAKE_ANY_ITERABLE = ("all", "any", "frozenset", "max", "min", "sorted", "sum", "tuple", "''.join")
LOOK_UP = ("startswith", "endswith", "find", "rsplit", "partition", "replace", "index", "get", "pop")
SAME = [
    ("x = a\ny = b\ng(x, y)\nh(x, y)", "y = b\nx = a\ng(x, y)\nh(x, y)"),
    ("try:\n    g(a)\nexcept (A, B):\n    h(b)", "try:\n    g(a)\nexcept (B, A, B):\n    h(b)"),
    ("try:\n    g(a)\nexcept (A,):\n    h(b)", "try:\n    g(a)\nexcept A:\n    h(b)"),
    ("n = a + 1\nreturn g(n, n)", "count = a + 1\nreturn g(count, count)"),
    ("return a[0]", "return cast(int, a[0])"),
    ("x = g(a)\nh(x)", "x: int = g(a)\nh(x)"),
    ("g(a)", "log.info('sending %s', a.name())\ng(a)"),
    ("raise ValueError('It is too heavy.')", "message = f'{a} is over the limit.'\nraise ValueError(message)"),
    ("return g(a, 6)", "size = 6\nreturn g(a, size)"),
    ("if a:\n    return 1\nelse:\n    g(b)\n    return 2", "if a:\n    return 1\ng(b)\nreturn 2"),
    ("if a:\n    g(a)\n    h(b)", "if not a:\n    return\ng(a)\nh(b)"),
    ("if a:\n    if b:\n        g(a)", "if a and b:\n    g(a)"),
    ("if a:\n    x = 1\nelse:\n    x = 2\ng(x)", "x = 1 if a else 2\ng(x)"),
    ("if a > b:\n    return True\nreturn False", "return a > b"),
    ("x = g(a)\nreturn x", "return g(a)"),
    ("x = g(a)\nreturn b", "g(a)\nreturn b"),
    ("return not a in b", "return a not in b"),
    ("return a == 1 or a == 2", "return a in (1, 2)"),
    ("return isinstance(a, int) or isinstance(a, str)", "return isinstance(a, int | str)"),
    ("return '{} {!r}'.format(a, b)", "return f'{a} {b!r}'"),
    ("return '%s-%s' % (a, b)", "return f'{a}-{b}'"),
    ("return dict(x=a), list(), set([a])", "return {'x': a}, [], {a}"),
    ("return set([]), dict({a: b})", "return set(), {a: b}"),
    ("return '{0}-{1!r}'.format(*a)", "return '{}-{!r}'.format(*a)"),
    ("return ''.join([a, b])", "return ''.join((a, b))"),
    ("try:\n    g(a)\nexcept OSError:\n    raise\nh(b)", "g(a)\nh(b)"),
    ("return a.get(b, None) in b.keys()", "return a.get(b) in b"),
    ("for x in a:\n    yield x", "yield from a"),
    ("out = []\nfor x in a:\n    if x:\n        out.append(g(x))\nreturn out", "return [g(x) for x in a if x]"),
    ("out = {}\nfor x in a:\n    out[x] = b\nreturn out", "return {x: b for x in a}"),
    ("try:\n    g(a)\nexcept IOError:\n    pass", "with suppress(OSError):\n    g(a)"),
    (
        "try:\n    g(a)\nexcept KeyError:\n    raise b",
        "try:\n    g(a)\nexcept KeyError as error:\n    raise b from error",
    ),
    ("if a is None:\n    return 0\nif a is None:\n    return 0\ng(a)", "if a is None:\n    return 0\ng(a)"),
    ("a.x = g(b)(a)", "made = g(b)(a)\na.x = made"),
    ("return a.send(b, g(a) + 1, c=h())", "first = g(a)\nsecond = first + 1\nreturn a.send(b, second, c=h())"),
    ("return '{{{}{}'.format(a, b)", "return f'{{{a}{b}'"),
    ("return 'There are {} letters in the bag.'.format(a)", "return f'There are {a} letters in the bag.'"),
    ("with a:\n    with b:\n        g()", "with a, b:\n    g()"),
    ("return os.path.join(a, b)", "from os.path import join\nreturn join(a, b)"),
    ("print('Please wait a moment.')", "print('One moment, it is on the way.')"),
    ("if a: g(b)", "if a:\n    g(b)"),
    # Conditions.
    ("return not a == b", "return a != b"),
    ("return not a != b", "return a == b"),
    ("return not a is b", "return a is not b"),
    ("return not a is not b", "return a is b"),
    ("return not a not in b", "return a in b"),
    ("return 1 < a, 1 <= a, 1 > a, 1 >= a", "return a > 1, a >= 1, a < 1, a <= 1"),
    ("return 1 == a, 1 != a, None is a, None is not a", "return a == 1, a != 1, a is None, a is not None"),
    ("if not (a and b):\n    g()", "if not a or not b:\n    g()"),
    ("if not (a or b == 1):\n    g()", "if not a and b != 1:\n    g()"),
    ("if not not a:\n    g()", "if a:\n    g()"),
    ("if bool(a) and bool(b):\n    g()", "if a and b:\n    g()"),
    ("if True and a:\n    g()", "if a:\n    g()"),
    ("if a or False or b:\n    g()", "if a or b:\n    g()"),
    ("return a and (b and g())", "return (a and b) and g()"),
    ("return a or (b or g())", "return a or b or g()"),
    ("return a in [2, 1], a not in {1, 2}", "return a in (1, 2), a not in (2, 1)"),
    ("return g() or a.x == 1 or a.x in (3, 2) or h()", "return g() or a.x in (1, 2, 3) or h()"),
    ("return a in (1, 2) or a == 3", "return a in (1, 2, 3)"),
    ("return issubclass(a, (B, A))", "return issubclass(a, A | B)"),
    ("return isinstance(a, A | B | C)", "return isinstance(a, (C, B)) or isinstance(a, A)"),
    ("return {2, 1, a}", "return {a, 1, 2}"),
    # Choices.
    ("return g() if not a else h()", "return h() if a else g()"),
    ("return g() if a != b else h()", "return h() if a == b else g()"),
    ("return g() if a is not b else h()", "return h() if a is b else g()"),
    ("return g() if a not in b else h()", "return h() if a in b else g()"),
    ("return g() if not a or b else h()", "return h() if a and not b else g()"),
    ("return True if a else False", "return bool(a)"),
    ("return False if a else True", "return not a"),
    ("return a if a else b", "return a or b"),
    ("g(1 if a is b else 2 if a is b else 3)", "g(1 if a is b else 3)"),
    ("if a is b:\n    g()\nelif a is b:\n    h()\nelse:\n    k()", "if a is b:\n    g()\nelse:\n    k()"),
    ("if a:\n    pass\nelse:\n    g()\nh()", "if not a:\n    g()\nh()"),
    ("if not a:\n    g()\nelse:\n    h()\nk()", "if a:\n    h()\nelse:\n    g()\nk()"),
    ("if a:\n    g()\nelse:\n    raise b\nh()", "if not a:\n    raise b\ng()\nh()"),
    ("if a:\n    return g()\nreturn None", "if a:\n    return g()"),
    ("return g() if a else None", "if a:\n    return g()"),
    ("g()\nreturn None", "g()"),
    (
        "if a:\n    if b:\n        return g()\n    else:\n        raise E\nelse:\n    h()\n    k()",
        "if a:\n    if b:\n        return g()\n    raise E\nh()\nk()",
    ),
    # Loops.
    ("for x in a:\n    if x:\n        g(x)", "for x in a:\n    if not x:\n        continue\n    g(x)"),
    (
        "for x in a:\n    if x:\n        break\n    else:\n        g(x)",
        "for x in a:\n    if x:\n        break\n    g(x)",
    ),
    ("for x in a.keys():\n    g(x)", "for x in a:\n    g(x)"),
    ("for x in [a, b]:\n    g(x)", "for x in (a, b):\n    g(x)"),
    ("for x in a:\n    b.append(x)\ng()", "b.extend(a)\ng()"),
    ("out = []\nfor x in a:\n    out.append(x)\nreturn out", "return list(a)"),
    ("out = set()\nfor x in a:\n    out.add(g(x))\nreturn out", "return {g(x) for x in a}"),
    (
        "out = []\nfor x in a:\n    for y in x:\n        if y and b:\n            out.append(y)\nreturn out",
        "return [y for x in a for y in x if y if b]",
    ),
    ("return [g(x) for x in a.keys() if not not x]", "return [g(x) for x in a if x]"),
    # Collections and calls.
    ("return tuple(), tuple([a]), list((a, b)), set((a,))", "return (), (a,), [a, b], {a}"),
    ("return [x for x in a]", "return list(a)"),
    ("return list(g(x) for x in a), set(g(x) for x in a)", "return [g(x) for x in a], {g(x) for x in a}"),
    ("return dict((x, b) for x in a), dict([(x, b) for x in a])", "return {x: b for x in a}, {x: b for x in a}"),
    ("return list(sorted(a))", "return sorted(a)"),
    *((f"return {name}([g(x) for x in a])", f"return {name}(g(x) for x in a)") for name in TAKE_ANY_ITERABLE),
    ("return sorted(list(a), key=b), max(tuple(a), key=b)", "return sorted(a, key=b), max(a, key=b)"),
    ("return open(a, 'r'), open(a, 'rt', buffering=b)", "return open(a), open(a, buffering=b)"),
    ("return a.encode('utf-8'), a.decode('utf8'), a.encode('UTF-8')", "return a.encode(), a.decode(), a.encode()"),
    ("return range(0, a), a[0:b]", "return range(a), a[:b]"),
    ("return zip(a, b, strict=False)", "return zip(a, b)"),
    ("return lru_cache()(a), lru_cache(maxsize=None)(a)", "return lru_cache(a), cache(a)"),
    ("return getattr(a, 'size'), getattr(a, '__doc__')", "return a.size, a.__doc__"),
    ("return g(y=[a], x=(1, {}))", "return g(x=(1, {}), y=[a])"),
    ("return 'a' + 'b', 60 * 60", "return 'ab', 3600"),
    ("return os.path.sep, os.path.pardir, os.path.curdir", "return os.sep, os.pardir, os.curdir"),
    ("return os.path.altsep, os.path.pathsep, os.path.extsep", "return os.altsep, os.pathsep, os.extsep"),
    ("return io.open(a), datetime.UTC", "return open(a), datetime.timezone.utc"),
    ("return EnvironmentError, socket.error, os.error, select.error", "return OSError, OSError, OSError, OSError"),
    ("return typing.List, typing.Dict, typing.Set, typing.Tuple, typing.Type", "return list, dict, set, tuple, type"),
    ("return typing.FrozenSet, typing.Text", "return frozenset, str"),
    ("return typing.DefaultDict, typing.Deque", "return collections.defaultdict, collections.deque"),
    ("return isinstance(a, typing.Mapping)", "return isinstance(a, collections.abc.Mapping)"),
    # Text.
    ("return '{x}-{0:>4}-{1!s}'.format(a, b, x=g)", "return f'{g}-{a:>4}-{b!s}'"),
    ("return '%r%%' % a", "return f'{a!r}%'"),
    ("return f'{str(a)}-{repr(b):>4}'", "return f'{a!s}-{b!r:>4}'"),
    ("return f'', f'a' f'{\"b\"}'", "return '', 'ab'"),
    ("return 'There are %s letters in the bag.' % a", "return f'The bag has {a} of the letters.'"),
    ("warnings.warn('It is old.', stacklevel=2)", "warnings.warn('It is very old.')"),
    ("a.add_argument('--size', help='The size.')", "a.add_argument('--size')"),
    # Statements.
    ("raise ValueError()", "raise ValueError"),
    ("raise StopIteration()", "raise StopIteration"),
    ("raise Exception()", "raise Exception"),
    ("a += 1\nb.n -= 2\ng(a)", "a = a + 1\nb.n = b.n - 2\ng(a)"),
    ("for x in a:\n    g(b)", "for _ in a:\n    g(b)"),
    ("try:\n    g(a)\nexcept (A, B):\n    pass", "with suppress(A, B):\n    g(a)"),
    ("x: int\npass\n'A note.'\ng(a)", "g(a)"),
    ("if TYPE_CHECKING:\n    h(b)\ng(a)", "g(a)"),
    ("if b:\n    log.debug('%s', a)\ng(a)", "g(a)"),
    ("x = g(a)\ny = -x\nyield [(b, {y})]", "yield [(b, {-g(a)})]"),
    ("x: int = g(a)\nreturn x.y[0]", "return g(a).y[0]"),
    ("x = g(a)\nreturn h(b, 1, k=x)", "return h(b, 1, k=g(a))"),
    ("size = (1, -2 * 3)\ng(size)\nh(size)", "g((1, -2 * 3))\nh((1, -2 * 3))"),
    ("list = g(a)\nh(list, list)", "items = g(a)\nh(items, items)"),
    ("def inner(n: int) -> int:\n    return n\ng(inner)", "def inner(n):\n    return n\ng(inner)"),
    ("try:\n    g(a)\nexcept E as e:\n    h(e)", "try:\n    g(a)\nexcept E as error:\n    h(error)"),
    ("def one():\n    return a\ng(one)", "def other():\n    return a\ng(other)"),
    ("if a:\n    g()\nelse:\n    raise b\nh(a)\nk()", "if a:\n    g()\n    h(a)\n    k()\nelse:\n    raise b"),
    ("self = g()\nself.x = a\nself.y = b", "self = g()\nself.y = b\nself.x = a"),
    ("return g(size=6), h(6)", "size = 6\nreturn g(size=size), h(size)"),
    ("size = 6\nreturn g(size), h(6)", "size = 6\nreturn g(size), h(size)"),
    ("return u'a'", "return 'a'"),
    ("return 1 < 2, '%s\\n%%' % a", "return 1 < 2, f'{a}\\n%'"),
    ("return set(tuple(a)), list(list(a))", "return set(a), list(a)"),
    ("return g(a, y=1, x=2)", "return g(a, x=2, y=1)"),
    ("return a == 1 or a == 2 or b", "return a in (1, 2) or b"),
    ("if not a and b:\n    g()\nelse:\n    h()\nk()", "if a or not b:\n    h()\nelse:\n    g()\nk()"),
    ("if False and a:\n    g()\nh()", "if False:\n    g()\nh()"),
    ("log.info('%s', a._size())\ng(a)", "g(a)"),
    ("try:\n    g()\nexcept E as unused:\n    h()", "try:\n    g()\nexcept E:\n    h()"),
]
DIFFERENT = [
    ("a = b\nb = 2\ng(a, b, a, b)", "b = 2\na = b\ng(a, b, a, b)"),
    ("try:\n    g(a)\nexcept (A, B):\n    h(b)", "try:\n    g(a)\nexcept (A, C):\n    h(b)"),
    ("return a - b", "return b - a"),
    ("return h(), g(a)", "made = g(a)\nreturn h(), made"),
    ("return a.x + g(a)", "made = g(a)\nreturn a.x + made"),
    ("return b or g(a)", "made = g(a)\nreturn b or made"),
    ("return g(a), g(a)", "made = g(a)\nreturn made, made"),
    ("return [g(a) for _ in b]", "made = g(a)\nreturn [made for _ in b]"),
    ("if a():\n    return 0\nif a():\n    return 0\ng(a)", "if a():\n    return 0\ng(a)"),
    ("return 'There are {} letters in the bag.'.format(a)", "return f'There are {b} letters in the bag.'"),
    ("x = g(a)\ny = g(b)\nreturn h(x, y)", "p = g(a)\nq = g(b)\nreturn h(q, p)"),
    ("g(a)", "log.info('sending %s', a.pop())\ng(a)"),
    ("log.info('sending %s', a.flush())\ng(a)", "g(a)"),
    ("return a == None", "return a is None"),
    ("return a.get(b)", "return a.get(b, 0)"),
    ("if a:\n    g(a)\nh(b)", "if a:\n    g(a)\n    h(b)"),
    ("if a:\n    return 1\ng(b)", "if a:\n    pass\ng(b)"),
    ("for x in a:\n    g(x)\n    return", "for x in a:\n    g(x)"),
    ("for x in a:\n    if x:\n        break\n    g(x)", "for x in a:\n    if x:\n        continue\n    g(x)"),
    ("return a and b", "return b and a"),
    ("return '{1}-{0}'.format(*a)", "return '{}-{}'.format(*a)"),
    ("return '%s' % a", "return '%s' % (a,)"),
    ("return 'You owe 5 euros.'", "return 'You owe 6 euros.'"),
    ("return f'It is for {a}.'", "return f'It is for {b}.'"),
    ("return a == 'It is not there.'", "return a == 'It is not here.'"),
    ("return g('git push origin')", "return g('git push upstream')"),
    ("raise ValueError('It is bad.')", "raise TypeError('It is bad.')"),
    ("raise Refused('It is bad.', code=4)", "raise Refused('It is bad.', code=5)"),
    ("x = 1\nif a:\n    x = 2\nreturn x", "x = 3\nif a:\n    x = 2\nreturn x"),
    ("a += b\nreturn a", "a = a + b\nreturn a"),
    ("return [g(x) for x in a]", "return (g(x) for x in a)"),
    ("match a:\n    case None:\n        g()", "match a:\n    case False:\n        g()"),
    ("assert a\nreturn b", "return b"),
    ("if a: g(b)", "if a: g(a); h()"),
    ("global n\nn = a", "n = a"),
    ("try:\n    g(a)\nfinally:\n    h()", "g(a)\nh()"),
    # Conditions.
    ("return not a < b", "return a >= b"),
    ("return not a == b == 1", "return a != b == 1"),
    ("return 1 < a", "return a < 1"),
    ("return 1 in a", "return a in 1"),
    ("return not not a", "return a"),
    ("return bool(a)", "return a"),
    ("if not (a and b):\n    g()", "if not a and not b:\n    g()"),
    ("if a and (b or g()):\n    h()", "if a and b or g():\n    h()"),
    ("if False and a:\n    g()", "if a:\n    g()"),
    ("if True or a:\n    g()", "if a:\n    g()"),
    ("if h() and False:\n    g()", "if False:\n    g()"),
    ("return a == 1 or b == 2", "return a in (1, 2)"),
    ("return a == 1 and a == 2", "return a in (1, 2)"),
    ("return a() == 1 or a() == 2", "return a() in (1, 2)"),
    ("return a == 1 or a != 2", "return a in (1, 2)"),
    ("return a in (g(), h())", "return a in (h(), g())"),
    ("return {g(), h()}", "return {h(), g()}"),
    ("return a in b.values()", "return a in b"),
    ("return isinstance(a, A) or isinstance(b, B)", "return isinstance(a, (A, B))"),
    ("return isinstance(a, A & B)", "return isinstance(a, (A, B))"),
    # Choices.
    ("return g() if not a else h()", "return g() if a else h()"),
    ("return True if a else False", "return a"),
    ("return True if a else True", "return bool(a)"),
    ("return 1 if a else 0", "return bool(a)"),
    ("return g() if g() else b", "return g() or b"),
    ("return b if a else g()", "return a or g()"),
    ("g(1 if a == b else 2 if a == b else 3)", "g(1 if a == b else 3)"),
    ("g(1 if a.x is b else 2 if a.x is b else 3)", "g(1 if a.x is b else 3)"),
    ("g(1 if a is b else 2 if a is None else 3)", "g(1 if a is b else 3)"),
    ("if a:\n    if b:\n        g()\n    else:\n        h()", "if a and b:\n    g()\nelse:\n    h()"),
    ("if a:\n    if b:\n        g()\nelse:\n    h()", "if a and b:\n    g()\nelse:\n    h()"),
    ("if a:\n    b.x = 1\nelse:\n    b.y = 2", "b.x = 1 if a else 2"),
    ("if a:\n    g()\nelse:\n    h()", "if a:\n    g()\nh()"),
    ("if a:\n    if b:\n        return 1\nelse:\n    h()", "if a:\n    if b:\n        return 1\nh()"),
    ("g()\nreturn False", "g()"),
    ("if a:\n    return\ng()", "g()"),
    # Loops.
    ("for x in a:\n    g(x)\n    break", "for x in a:\n    g(x)"),
    ("for x in a:\n    g(x)\nelse:\n    continue_()", "for x in a:\n    g(x)"),
    ("for x in a:\n    yield b", "yield from a"),
    ("for x in a:\n    yield x\nelse:\n    g()", "yield from a"),
    ("for x in list(a):\n    g(x)", "for x in a:\n    g(x)"),
    ("for x in a:\n    b.append(a)", "b.extend(a)"),
    ("for x in a:\n    x.y.append(x)", "x.y.extend(a)"),
    ("for b in a:\n    b.append(b)", "b.extend(a)"),
    ("out = []\nfor x in a:\n    out.append(len(out))\nreturn out", "out = [len(out) for x in a]\nreturn out"),
    ("out = [1]\nfor x in a:\n    out.append(g(x))\nreturn out", "return [g(x) for x in a]"),
    ("out = []\nfor x in a:\n    b.append(out)\nreturn out", "return [out for x in a]"),
    ("out = []\nout.extend(g(out))\nreturn out", "out = list(g(out))\nreturn out"),
    ("out = {1: 2}\nfor x in a:\n    out[x] = b\nreturn out", "return {x: b for x in a}"),
    ("out = {}\nfor x in a:\n    out[x] = b\nreturn out", "return {b: x for x in a}"),
    ("out = []\nfor x in a:\n    out.append(g(x))\n    h(x)\nreturn out", "return [g(x) for x in a]"),
    (
        "out = []\nfor x in a:\n    if x:\n        out.append(g(x))\n    else:\n        h()\nreturn out",
        "return [g(x) for x in a if x]",
    ),
    ("return [x for x in a if b]", "return list(a)"),
    ("return [b for x in a]", "return list(a)"),
    # Collections and calls.
    ("return list([a])", "return (a,)"),
    ("return set([])", "return {}"),
    ("return set(g(x) for x in a)", "return [g(x) for x in a]"),
    ("return dict(a, x=1)", "return {'x': 1}"),
    ("return dict(**a)", "return {None: a}"),
    ("return dict({a: b}, x=1)", "return {a: b}"),
    ("return tuple(sorted(a))", "return sorted(a)"),
    ("return g([a, b])", "return g((a, b))"),
    ("return g(list(a))", "return g(a)"),
    ("return g([h(x) for x in a])", "return g(h(x) for x in a)"),
    ("return sorted([a], key=b)", "return sorted((a,))"),
    ("return sum(set(a))", "return sum(a)"),
    ("return open(a, 'rb')", "return open(a)"),
    ("return a.pop(b, None)", "return a.pop(b)"),
    ("return a.encode('ascii')", "return a.encode()"),
    ("return range(1, a)", "return range(a)"),
    ("return a[1:b]", "return a[:b]"),
    ("return a[0:b:-1]", "return a[:b:-1]"),
    ("return a[0:b]", "return a[:]"),
    ("return zip(a, b, strict=True)", "return zip(a, b)"),
    ("return lru_cache(maxsize=None)(a)", "return lru_cache(a)"),
    ("return lru_cache(maxsize=4)(a)", "return cache(a)"),
    ("return getattr(a, '__size')", "return a.__size"),
    ("return getattr(a, 'size', None)", "return a.size"),
    ("return g(y=h(), x=k())", "return g(x=k(), y=h())"),
    ("return OrderedDict(y=1, x=2)", "return OrderedDict(x=2, y=1)"),
    ("return cast(int, a)", "return int"),
    ("return 6 + 7", "return 42"),
    ("return 1", "return True"),
    ("return 1", "return 1.0"),
    ("return 'a'", "return b'a'"),
    # Text.
    ("return '{}'.format(*a)", "return f'{a}'"),
    ("return '{:>4}'.format(a)", "return f'{a}'"),
    ("return '{!r}'.format(a)", "return f'{a}'"),
    ("return '%d' % a", "return f'{a}'"),
    ("return '%r' % a", "return f'{a}'"),
    ("return '%s' % (a, b)", "return f'{a}'"),
    ("return '%s-%s' % (a, b)", "return f'{b}-{a}'"),
    ("return f'{str(a)!r}'", "return f'{a!s}'"),
    ("return f'{repr(a)}'", "return f'{a!s}'"),
    ("return f'{\"a\":>4}'", "return 'a'"),
    ("return 'It is at <b>home</b> for you.'", "return 'It is at <i>home</i> for you.'"),
    ("return 'It is at http://a.org for you.'", "return 'It is at http://b.org for you.'"),
    ("return g('It is %(who)s at the door.')", "return g('It is %(what)s at the door.')"),
    ("return g('It is {who} at the door.')", "return g('It is {what} at the door.')"),
    ("return 'It is at the door.\\n'", "return 'It is at the door.'"),
    ("return a in ('It is a box.', b)", "return a in ('It is a bag.', b)"),
    ("return a['It is a cup.']", "return a['It is a mug.']"),
    ("return {'It is a pen.': a}", "return {'It is a pin.': a}"),
    *((f"return a.{name}('It is {name} one.')", f"return a.{name}('It is {name} two.')") for name in LOOK_UP),
    # Statements.
    ("raise make()", "raise make"),
    ("raise ValueError(a.pop())", "raise ValueError"),
    ("a[g()] += 1", "a[g()] = a[g()] + 1"),
    ("try:\n    g(a)\nexcept A:\n    pass\nelse:\n    h()", "with suppress(A):\n    g(a)"),
    ("try:\n    g(a)\nexcept A:\n    h()", "with suppress(A):\n    g(a)"),
    ("try:\n    g(a)\nexcept A:\n    raise b", "g(a)"),
    ("try:\n    g(a)\nexcept A:\n    raise\nfinally:\n    h()", "g(a)"),
    ("with a:\n    with b:\n        g()\n    h()", "with a, b:\n    g()\n    h()"),
    ("with a, b:\n    g()", "with b, a:\n    g()"),
    ("x = a\nx = b\ng(x, x)", "x = b\nx = a\ng(x, x)"),
    ("x = g()\ny = h()\nk(y, x, x, y)", "y = h()\nx = g()\nk(y, x, x, y)"),
    ("a.x = 1\nb.y = 2", "b.y = 2\na.x = 1"),
    ("x = g(a)\nreturn b\nh(x)", "return b"),
    ("x = g(a)\nif b:\n    h(x)", "if b:\n    h(g(a))"),
    ("x = g(a)\nreturn h(LIMIT, x)", "return h(LIMIT, g(a))"),
    ("x = g(a)\nreturn h()(x)", "return h()(g(a))"),
    ("x = g(a)\nreturn lambda: x", "return lambda: g(a)"),
    ("x = []\ng(x)\nh(x)", "g([])\nh([])"),
    ("if a:\n    x = 1\ng(x, x)", "g(1, 1)"),
    ("x = y = 1\ng(x, x)\nb.y = y", "g(1, 1)\nb.y = y"),
    ("if TYPE_CHECKING:\n    h(b)\nelse:\n    k(b)\ng(a)", "g(a)"),
    ("log.info('%s', a.size(b))\ng(a)", "g(a)"),
    ("async def inner():\n    return a\ng(inner)", "def inner():\n    return a\ng(inner)"),
    ("def inner(n=1):\n    return n\ng(inner)", "def inner(n=2):\n    return n\ng(inner)"),
    ("return lambda n, *, m=1: n", "return lambda n, *, m=2: n"),
    ("while a:\n    g()", "while b:\n    g()"),
    ("if a:\n    g(1)\nelse:\n    raise b\nh()", "if a:\n    g(2)\nelse:\n    raise b\nh()"),
    ("if a:\n    g()\nelse:\n    raise b\nh()", "if a:\n    g()\nelse:\n    raise a\nh()"),
    ("if a:\n    g()\nelse:\n    raise E\nh()", "if b:\n    g()\nelse:\n    raise E\nh()"),
    ("a = g(a)\nreturn b", "b = g(a)\nreturn b"),
    (
        "for x in a:\n    g(x)\nelse:\n    continue_()\n    return\nh()",
        "for x in a:\n    g(x)\nelse:\n    continue_()\nh()",
    ),
    (
        "for y in b:\n    for x in a:\n        g(x)\n    else:\n        continue\n    h()",
        "for y in b:\n    for x in a:\n        g(x)\n    h()",
    ),
    ("return isinstance(a, A | B)", "return isinstance(b, A | B)"),
    ("return g(a, y=1, x=2)", "return g(b, y=1, x=2)"),
    ("return g(y=h(), x=1)", "return g(x=1, y=h())"),
    ("return g(**a, x=1)", "return g(x=1, **a)"),
    ("return '{}{}'.format(*a, b)", "return '{}{}'.format(b, *a)"),
    ("return '%s%' % a", "return f'{a}%'"),
    ("return [x for x in a if b]", "return [x for x in a if x]"),
    ("return [x for x in a if b if x]", "return [x for x in a if b or x]"),
    ("n = 600\ng(n)\nh(n)", "n = 601\ng(n)\nh(n)"),
    ("n = 600\nreturn g(a, n)", "n = 601\nreturn g(a, n)"),
    ("n = 600\ng(n)\nh(n)", "size = 601\ng(size)\nh(size)"),
    ("g(cache)\nh(cache)", "cache = 600\ng(cache)\nh(cache)"),
    ("n = 600\ng(n)\nh(n)", "g(n)\nh(n)"),
    ("n, m = 1, 2\ng(n, m)", "n, m = 2, 1\ng(n, m)"),
    ("n = 1\ndef inner():\n    return n\ng(inner)", "n = 2\ndef inner():\n    return n\ng(inner)"),
    ("try:\n    g()\nexcept E as e:\n    h(e)", "try:\n    g()\nexcept E as other:\n    h(e)"),
    ("try:\n    g()\nexcept E:\n    pass\nh()", "try:\n    g()\nexcept E:\n    raise\nh()"),
    (
        "try:\n    g()\nexcept E:\n    log.info('Failed.')\n    raise",
        "try:\n    g()\nexcept E:\n    log.info('Failed.')",
    ),
    ("raise ErrorMaker()", "raise ErrorMaker"),
    ("try:\n    g()\nexcept E as e:\n    h(e)", "try:\n    g()\nexcept E:\n    h(e)"),
    ("x = g(a)\nh(x)\nx = 1\nx += b", "h(g(a))\nx = 1\nx += b"),
    ("x = y = g()\ndel x", "x = y = g()\ndel y"),
    ("g(x)\nx = 1\nh(x)", "g(1)\nh(1)"),
    ("g(x); x = 1\nh(x)", "g(1)\nh(1)"),
    ("log.info('%s', a._pop())\ng(a)", "g(a)"),
    ("return '{} is at the door.'.format(*a)", "return '{} is at the door.'.format(*b)"),
    *(
        (f"return g('It is {one} at the door.')", f"return g('It is {other} at the door.')")
        for one, other in (
            ("%s", "%r"),
            ("%-5s", "%5s"),
            ("{}", "{!r}"),
            ("<abc>", "<abd>"),
            ("1 2", "12"),
            ("a\\tb", "a b"),
            ("ftp://a.b", "ftp://a.c"),
            ("ftp://a", "sftp://a"),
        )
    ),
    *(
        (f"return a.{name}('It is {name} one.')", f"return a.{name}('It is {name} two.')")
        for name in ("rfind", "split")
    ),
]


def edited(split, pairs):
    """Return the pairs that ask for a test, as functions of one module."""
    before, after = (
        HEAD + "".join(f"\n\ndef f{n}(a, b):\n{indent(pair[side], '    ')}\n" for n, pair in enumerate(pairs))
        for side in (0, 1)
    )
    found = split(before, after)
    names = {*found.symbols, *(undo.symbol.rpartition("::")[2] for undo in found.wholes)}
    undone = {undo.symbol.rpartition("::")[2].partition(".")[0] for undo in found.wholes if not undo.problem}
    return [pair for n, pair in enumerate(pairs) if f"f{n}" in undone], names


@pytest.mark.parametrize("part", range(3))
def test_other_spellings_are_no_change(split, part):
    assert edited(split, SAME[part::3]) == ([], set())


@pytest.mark.parametrize("part", range(3))
def test_each_near_neighbour_is_an_edit(split, part):
    undone, _ = edited(split, DIFFERENT[part::3])
    assert [pair for pair in DIFFERENT[part::3] if pair not in undone] == []


def test_annotations_count_where_a_library_reads_them(split):
    libraries = """pydantic fastapi sqlmodel sqlalchemy msgspec typer litestar ninja strawberry beartype typeguard
        cattr cattrs dacite mashumaro dataclasses_json marshmallow_dataclass cyclopts tyro mcp fastmcp injector
        pandera beanie"""
    heads = [f"import {name}\n@wrap" for name in libraries.split()]
    heads += [f"{name}\n@wrap" for name in ("get_type_hints", "get_annotations", "__annotations__")]
    heads += [f"@app.{name}()" for name in ("get", "post", "put", "patch", "delete", "api_route", "websocket")]
    heads += ["@app.register", "@tool", "import other\n@wrap"]
    before, after = (
        {f"post/m{number}.py": f"{head}\ndef f(a: {kind}):\n    return a\n" for number, head in enumerate(heads)}
        for kind in ("int", "str")
    )
    edited = {undo.symbol.partition("::")[0] for undo in split(before, after).wholes}
    assert [head for head, path in zip(heads, before, strict=True) if path not in edited] == heads[-1:]


@pytest.mark.parametrize("look", ["locals()", "vars()", "eval(b)", "exec(b)"])
@pytest.mark.parametrize(
    ("old", "new"), [("x = g(a)\nh(x)", "h(g(a))"), ("x = 1\nh(x, x)", "h(1, 1)"), ("x = g(a)", "g(a)")]
)
def test_a_variable_counts_where_code_can_look_at_the_variables(split, look, old, new):
    assert split(*(f"def f(a, b):\n{indent(body, '    ')}\n    return {look}\n" for body in (old, new))).wholes


def test_a_variable_that_an_inner_function_assigns_is_not_inlined(split):
    code = "def f(a):\n    def reset():\n        nonlocal x\n    x = {}\n"
    assert split(code.format("g(a)\n    h(x)"), code.format("h(g(a))")).wholes
