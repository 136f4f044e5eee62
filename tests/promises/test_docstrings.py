"""`help()` is enough to use the public API: each parameter is described, and the examples run."""

import doctest
import inspect
import re

import pytest

import shoal

ARGS = re.compile(r"^Args:\n((?: .*\n?)+)", re.MULTILINE)
DESCRIBED = re.compile(r"^    \*{0,2}(\w+): \S", re.MULTILINE)
SERVER = re.compile(r"http://localhost:\d+")
BOOKS = [
    {"_id": "1", "title": "Dune", "year": 1965},
    {"_id": "2", "title": "Children of Dune", "year": 1976},
    {"_id": "3", "title": "Neuromancer", "year": 1984},
]


def public_functions():
    for name in shoal.__all__:
        if inspect.isfunction(value := getattr(shoal, name)):
            yield value
        elif inspect.isclass(value):
            for member, method in inspect.getmembers(value, inspect.isfunction):
                if not member.startswith("_") or member == "__getitem__":
                    yield method


def parameters(function):
    return [name for name in inspect.signature(function).parameters if name != "self"]


def each(functions):
    return pytest.mark.parametrize("function", functions, ids=lambda function: function.__name__)


FUNCTIONS = list(dict.fromkeys(public_functions()))


@each(FUNCTIONS)
def test_each_parameter_is_described(function):
    docstring = inspect.getdoc(function)
    assert docstring
    assert DESCRIBED.findall("".join(ARGS.findall(docstring))) == parameters(function)


@each([each for each in FUNCTIONS if parameters(each) or ">>>" in (each.__doc__ or "")])
def test_there_is_an_example_and_it_runs(function, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = SERVER.sub(lambda _: request.getfixturevalue("shoal_server"), inspect.getdoc(function))
    with shoal.open() as db:
        db["books"].bulk(BOOKS)
        names = {"shoal": shoal, "db": db}
        test = doctest.DocTestParser().get_doctest(text, names, function.__name__, None, None)
        failed, attempted = doctest.DocTestRunner(verbose=False).run(test)
    assert attempted
    assert not failed
