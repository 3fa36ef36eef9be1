"""Small wrong versions of a module: cosmic-ray's general ones, and those particular to Spark."""

# cosmic-ray is installed only for mutation testing.
# mypy: disable-error-code="import-not-found, import-untyped, no-untyped-call"

import ast
import re
from collections.abc import Iterator
from contextlib import suppress

from cosmic_ray.ast import ast_nodes, get_ast
from cosmic_ray.mutating import mutate_code
from cosmic_ray.plugins import get_operator, operator_names

from ..mutants import OPERATORS, SPARK_BUGS


def mutants(code: str) -> list[tuple[int, str]]:
    """Each changed line's number with the whole changed module, from the top down."""
    kept, lines, original = [], code.split("\n"), _behaviour(code)
    for line, mutant in sorted({*_general(code), *_spark(code)}):
        with suppress(SyntaxError):
            if _behaviour(mutant) != original and "# pragma: no mutate" not in lines[line - 1]:
                kept.append((line, mutant))
    return kept


def _general(code: str) -> Iterator[tuple[int, str]]:
    nodes = list(ast_nodes(get_ast(code)))
    for name in filter(OPERATORS.fullmatch, operator_names()):
        operator = get_operator(name)()
        places = [place for node in nodes for place in operator.mutation_positions(node)]
        for occurrence, ((line, _), _) in enumerate(places):
            yield line, mutate_code(code, operator, occurrence)


def _spark(code: str) -> Iterator[tuple[int, str]]:
    for right, wrong in SPARK_BUGS.items():
        for found in re.finditer(right, code):
            before, after = code[: found.start()], code[found.end() :]
            yield before.count("\n") + 1, before + wrong + after


def _behaviour(code: str) -> str:
    """The code without annotations, docstrings or the `*` and `/` between parameters."""
    tree = ast.parse(code)
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef(args=given):
                defaults = [value for value in given.defaults + given.kw_defaults if value]
                vars(node).update(args=defaults, returns=None)
            case ast.AnnAssign():
                del node.annotation
            case ast.Expr(ast.Constant()):
                del node.value
    return ast.dump(tree)
