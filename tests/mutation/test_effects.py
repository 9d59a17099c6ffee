"""Which expressions only give a value, which objects are loggers, and which values end up only in words."""

import pytest

from tracegate_validation.mutation.suppress.effects import Effects
from tracegate_validation.mutation.suppress.flow import Flow
from tracegate_validation.mutation.suppress.loggers import is_log_call
from tracegate_validation.source.parsing import Source
from tracegate_validation.source.scopes import scopes_of

MODULES = (
    "argparse click collections copy dataclasses datetime decimal difflib fastapi fractions gettext inspect json "
    "logging loguru math operator os pathlib platform pprint re reprlib requests shlex shutil sqlalchemy statistics "
    "structlog sys textwrap threading time traceback typer typing typing_extensions warnings flask"
)
PRELUDE = f"import {', '.join(MODULES.split())}\n"


@pytest.fixture
def parse(program):
    return lambda row: scopes_of(Source.parse("it.py", (PRELUDE + program(row)).encode()))


def each(form, words):
    return [form.format(word) for word in words.split()]


PURE = [
    *each("{}.g(a)", "math decimal fractions statistics textwrap os.path reprlib difflib inspect shlex datetime"),
    *each("{}.g(a)", "platform gettext typing"),
    *each("time.{}()", "time monotonic perf_counter process_time time_ns"),
    *each("os.{}(a)", "getpid getcwd fspath fsdecode strerror"),
    *each("{}(a)", "operator.attrgetter json.dumps pprint.pformat traceback.format_exc sys.exc_info re.sub re.escape"),
    *each("{}(a)", "threading.current_thread pathlib.Path pathlib.PurePath collections.Counter dataclasses.asdict"),
    *each("{}(a)", "_ gettext_lazy ngettext pgettext ugettext b.gettext len str.lower dict.get copy.copy"),
    *each("{}(a)", "is_late _has_stamp to_text as_row format_row describe repr_of b.is_late b.lower b.get b.join"),
    *each("b.{}()", "full_name short_repr long_str usage_hint error_message"),
    *("map(str, a)", "filter(None, a)", "map(lambda n: n, a)"),
    "def g(n): / >return n + 1 / g(a)",
    "def g(n): / >return h(n) / def h(n): / >return n / g(a)",
    "class A: / >def size(self): / >>return 1 / a.size()",
    "class A: / >def format(self): / >>save() / 'x'.format(a)",
    "class A: / >def join(self): / >>save() / 'x'.join(a)",
    *each("def g(): / >z = [] / >z.{}(1) / >return z / g()", "append extend add insert sort"),
    *(f"def g(): / >z = {it} / >z.add(1) / >return z / g()" for it in ("{1}", "[n for n in a]", "{n for n in a}")),
]
ACTING = [
    *each("{}(a)", "save issue b.history b.save shutil.copy requests.get mathx.g time.sleep os.remove"),
    *("a.get()", "a.join()", "map(save, a)", "filter(save, a)", "map(lambda n: save(n), a)", "(n := 1)", "len(save())"),
    *each("def g(n): / >{} / g(a)", "n.x=1 n[0]=1 del(n.x) raise(n) assert(n) save() yield n.append(1)"),
    "def g(n): / >global N / g(a)",
    "def g(n): / >with n: pass / g(a)",
    "def g(n): / >yield from n / g(a)",
    "async def g(n): / >await n / g(a)",
    "def g(n): / >return g(n) / g(a)",
    "def g(n): / >z = n / >z.append(1) / g(a)",
    "def g(z): / >if a: z = [] / >z.append(1) / g(a)",
    "def g(): / >z = [] / >z.remove(1) / g()",
    "Z = [] / def g(): / >Z.append(1) / g()",
    "class A: / >def count(self): / >>save() / a.count()",
]


@pytest.mark.parametrize(("rows", "acts"), [(PURE, False), (ACTING, True)], ids=["pure", "acting"])
def test_which_expressions_do_more_than_give_a_value(parse, rows, acts):
    parsed = {row: parse(row) for row in rows}
    assert [row for row, it in parsed.items() if Effects(it).within(it.source.tree.body[-1]) != acts] == []


LOGS = [
    *each("logging.{}(a)", "debug info warning warn error exception critical fatal log basicConfig"),
    *each("loguru.logger.{}(a)", "trace success"),
    *each("structlog.get_logger().{}(a)", "setLevel addHandler"),
    *each("logging.root.{}(b).info(a)", "getChild bind opt"),
    *each("from app import {0} / {0}().info(a)", "get_logger makeLogger create_app_logger setup_logger init_logger"),
    *each("from app import {0} / {0}.info(a)", "logger audit_logger _log LOG"),
    *each("{}.info(a)", "self.log cls.log b.logger logging.Logger(b) logging.LoggerAdapter(b)"),
    *each("def f(out: {}): / >out.info(a)", "Logger BoundLogger LoggerAdapter"),
    "from logging import info / info(a)",
    "def f(auditLogger): / >auditLogger.info(a)",
    "def f(out=None): / >if not out: out = logging.getLogger() / >out.info(a)",
    "out = None / out = logging.getLogger() / out.info(a)",
    "out: Any / out: Any = logging.getLogger() / out.info(a)",
    "b = logging.getLogger() / c = b / out = c / out.info(a)",
    "out = quiet if b else logging.getLogger() / out.info(a)",
]
DOES_NOT_LOG = [
    *each("{}.info(a)", "b.log b.LOG blog catalog b.bind(c) make()"),
    *each("def f({}): / >log.info(a)", "log log:Loggers log:MyLogger"),
    "logging.shutdown()",
    "info(a)",
    "class Log: ... / Log.info(a)",
    "log = logging.getLogger() / log = Journal() / log.info(a)",
    "for log in b: / >log.info(a)",
    "def f(log): / >log = Journal() / >log.info(a)",
    "def make(): / >if b: return / >return logging.getLogger() / make().info(a)",
    "def make(): ... / make().info(a)",
]


@pytest.mark.parametrize(("rows", "logs"), [(LOGS, True), (DOES_NOT_LOG, False)], ids=["logs", "others"])
def test_which_calls_write_to_a_log(parse, rows, logs):
    def last_call_logs(scopes):
        last = scopes.source.tree.body[-1]
        return is_log_call(scopes, getattr(last, "body", [last])[-1].value)

    assert [row for row in rows if last_call_logs(parse(row)) != logs] == []


# The rule that covers the name IT, or the text 'It is'.
ENDS_IN = {
    "logging": [
        *each("logging.info({})", "-IT IT.x IT[0] a[IT:] *IT (IT,) [IT] {IT} {1:IT} IT<1 k=IT lambda:IT IT.lower()"),
        *(f"logging.info({it})" for it in ("IT if a else b", "IT or a", "save() if a else IT", "f'{IT}'")),
        *(
            f"logging.info({it})"
            for it in ("[IT for n in a]", "{IT for n in a}", "{n: IT for n in a}", "(n for n in IT)")
        ),
        "logging.getLogger(IT)",
        "def f(): / >n: int = IT / >logging.info(n)",
        "def f(): / >n = 0 / >n = n + IT / >logging.info(n)",
        "def f(): / >n = '' / >n += IT / >logging.info(n)",
        "def f(n): / >n += 'It is' / >logging.info(n)",
        "def f(n=IT): / >logging.info(n)",
        "def f(): / >for n in IT: / >>logging.info(n) / >else: / >>pass",
        "def f(): / >if IT: / >>'A note.' / >>logging.info(a)",
        "async def f(): / >if IT: / >>await logging.info(a)",
        "def note(): / >logging.info(a) / def f(): / >if IT: / >>note()",
        "def f(): / >def text(): / >>return IT / >logging.info(text())",
        "def _text(): / >if IT: / >>return a / >return b / logging.info(_text())",
        "def f(): / >z = [] / >if IT: / >>z.append(a) / >logging.info(z)",
    ],
    "error wording": [
        *each("raise Late({}=IT)", "msg message hint detail explanation messages error_msg reason text"),
        *each("e = {}('It is')", "LateError LateException LateWarning _Error"),
        *each("{}('It is')", "warnings.warn warnings.warn_explicit warnings.deprecated typing_extensions.deprecated"),
        *each("{}('It is')", "self.fail ctx.fail context.fail parser.error self.sub_parser.error flask.abort exit"),
        *each("from app import {0} / {0}('It is')", "warn_once _warning issue_deprecation"),
        *each("raise Late('It is'.{}(a))", "format format_map join strip rstrip lstrip capitalize replace"),
        *(f"raise Late({it})" for it in ("'a b' % IT", "_('a b') + IT", "textwrap.dedent('a b') + IT", "msg + IT")),
        *each("raise Late({}(IT))", "str repr"),
        "raise Late('It is' if IT else b)",
        "raise Late(IT or 'It is')",
        "raise Late([IT, 'It is'])",
        "raise Late(f'{IT}')",
        "raise ValueError(IT)",
        "warnings.warn(message=IT)",
        "class A(KeyError): ... / class B(A): ... / e = B('It is')",
        "class Late(Exception): / >message = IT",
        "def die(text): / >raise Late / die('It is')",
        "def die(text) -> NoReturn: / >g() / die('It is')",
    ],
    "help text": [
        *each("g({}=IT)", "help help_text short_help epilog metavar verbose_name db_comment"),
        *each("p.add_parser({}=IT)", "description usage doc title example examples"),
        *each("{}(description=IT)", "ArgumentParser p.add_subparsers p.add_argument_group property"),
        *each("@app.{}(a, summary=IT) / def f(): ...", "get post put patch delete head options route api_route"),
        *each("@app.get(a, {}=IT) / def f(): ...", "description response_description tags"),
        *each("fastapi.FastAPI({}=IT)", "title summary description version contact license_info openapi_tags"),
        *each("{}=IT)", "argparse.ArgumentParser(formatter_class click.option(show_default typer.Option(show_default"),
        *each("{}=IT)", "fastapi.APIRouter(tags sqlalchemy.Column(doc sqlalchemy.orm.mapped_column(comment"),
    ],
    "stacklevel": ["warnings.warn(a, b, IT)", "g(stacklevel=IT)"],
    None: [
        *each("raise Late('a b', {}=IT)", "code status errno returncode exitcode category exit_code other"),
        *each("raise {}(IT)", "Late SystemExit StopIteration StopAsyncIteration"),
        "raise StopIteration('It is')",
        "raise ValueError(IT, a)",
        "warnings.warn(a, IT)",
        "def die(code): / >raise Late / die('It is')",
        "def die(text): / >raise NotImplementedError / die('It is')",
        "def die(text): / >if a: return / >raise Late / die('It is')",
        "class A: ... / e = A('It is')",
        "class AError: ... / e = AError('It is')",
        "class Late: / >message = IT",
        "class Late(Exception): / >size = IT",
        "warn_once('It is')",
        "from app import warn_once / warn_once(IT)",
        "dict(help=IT)",
        "def g(help): / >return help / g(help=IT)",
        "g(description=IT)",
        "app.get(a, summary=IT)",
        "assert IT, a",
        "logging.info(save() if IT else a)",
        "logging.info([save() for n in IT])",
        "logging.info(IT.pop())",
        "logging.info(save(IT))",
        "a[IT] = logging.getLogger()",
        "def f(): / >n = IT",
        "def f(): / >n = a.x = IT / >logging.info(n)",
        "def f(): / >for n in IT: / >>logging.info(n) / >return n",
        "def f(): / >if IT and save(): / >>logging.info(a)",
        "def f(): / >if IT: / >>logging.info(a) / >else: / >>save()",
        "def f(): / >if IT: / >>logging.info(save())",
        "def f(): / >if IT: / >>n = save() / >>logging.info(n)",
        "def f(): / >if IT: / >>pass",
        "def note(): / >save() / def f(): / >if IT: / >>note()",
        "def _text(): / >return IT / logging.info(_text()) / g(_text)",
        "def _text(): / >if IT: / >>return a / >save() / logging.info(_text())",
    ],
}


@pytest.mark.parametrize("rule", ENDS_IN)
def test_where_a_value_ends_up(parse, rule):
    def rule_of(row):
        scopes = parse(row)
        names = [node for node in scopes.source.nodes if getattr(node, "id", None) == "IT"]
        texts = [node for node in scopes.source.nodes if getattr(node, "value", None) == "It is"]
        return Flow(scopes).rule_for((names or texts)[0])

    assert [row for row in ENDS_IN[rule] if rule_of(row) != rule] == []
