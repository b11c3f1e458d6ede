import pytest
from hypothesis import given
from hypothesis import strategies as st

from sbmlabm.errors import ModelError
from sbmlabm.expressions.tree import num, sym
from sbmlabm.spec.kernels import Assignment, Origin, parse_kernel


def test_assignments_keep_their_order_and_lines():
    text = "x = 2; a.X.amount += x  # more; still a comment\n\n a.y /= (1 +\n x)\nlambda = 1;\nif -= 1 \\\n + 1"
    assert parse_kernel(text) == [
        Assignment(0, "x", num(2)),
        Assignment(0, "a.X.amount", sym("a.X.amount") + sym("x")),
        Assignment(2, "a.y", sym("a.y") / (1 + sym("x"))),
        Assignment(4, "lambda", num(1)),
        Assignment(5, "if", sym("if") - 2),
    ]


def test_origins():
    text = """a = new(lambda=1, X.amount=3, keep=2)
        b = copy(a, x=a.x)
        (c, _) = split(m, 0.3, divide=[s, in], keep=["G"], species="amounts", added=0)"""
    assert parse_kernel(text) == [
        Origin(0, "new", ("a",), values={"lambda": num(1), "X.amount": num(3), "keep": num(2)}),
        Origin(1, "copy", ("b",), "a", values={"x": sym("a.x")}),
        Origin(2, "split", ("c", "_"), "m", num(0.3), ("s", "in"), ("G",), "amounts", {"added": num(0)}),
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a.x == 1", "assigns"),
        ("copy(m)", "assigns"),
        ("a.x = 1 b.x = 2", "do: |"),
        ("a.x = b.x = 2", "one `=`"),
        ("if a.x > 1: a.x = 0", "a if condition else b"),
        ("a.x ^= 2", "starts with a name"),
        ("a.x =", "missing"),
        ("a.x, b.x = 1, 2", "Only `split`"),
        ("a = split(m, 0.5)", "a, b = split("),
        ("a, b = split(m)", "source, share"),
        ("a, a = split(m, 0.5)", "differ"),
        ("a, b = split(m, 2)", "between 0 and 1"),
        ("a, b = split(m, 0.5, divide=s)", "divide=[X, Y]"),
        ("a, b = split(m, 0.5, divide=[s], keep=[s])", "twice"),
        ("a, b = split(m, 0.5, divde=[s])", "`divide`"),
        ("a, b = split(m, 0.5, species='amount')", '"amounts"'),
        ("a = copy(m, divide=[s])", "in `split`"),
        ("a = copy(m.x)", "copy(source"),
        ("a.x = new()", "new(id=value"),
        ("a = new(m)", "new(id=value"),
        ("a = new(x=1, x=2)", "twice"),
        ("a += new()", "whole right side"),
        ("x = 1\n\ny = sqrt(2, 3)", "line 3"),
        ("x = 1\n" * 2001, "limit"),
    ],
    ids=lambda text: text[:30],
)
def test_mistakes(text, words):
    with pytest.raises(ModelError) as error:
        parse_kernel(text)
    assert words in str(error.value)


WORDS = [
    "a",
    "a.x",
    "_",
    "1",
    "=",
    "a =",
    "a, b =",
    "+=",
    "new(",
    "copy(m",
    "split(m, 1",
    "keep=",
    "'s'",
    *"()[],;\n*^",
]


@given(st.lists(st.sampled_from(WORDS), max_size=10).map(" ".join))
def test_any_text_is_parsed_or_refused(text):
    try:
        statements = parse_kernel(text)
    except ModelError as error:
        assert "Cannot read" in str(error)
    else:
        assert len(statements) <= text.count("=")
