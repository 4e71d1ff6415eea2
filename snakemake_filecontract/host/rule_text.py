"""A rule's params and command as its Snakefile has them, before any value is filled in.

Snakemake keeps only the values, and a value cannot tell whether it was typed or was read from a
sample sheet. So the Snakefiles are translated once more, and their syntax trees are read.
"""

import ast
import functools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from snakemake.parser import parse

_UNKNOWN = "[computed]"


@dataclass
class _RuleStatement:
    """A `rule`, or a `use rule` that may override the params of others."""

    place: tuple[str | None, int]
    keywords: dict[str, Any]
    params: dict[str, ast.expr]
    command: ast.expr | None


_statements: dict[int, list[_RuleStatement]] = {}


@functools.cache
def rule_text(rule: Any) -> dict[str, Any]:
    """`params` are the literals, `expressions` the source of the others, `command` the template."""
    if (key := id(rule.workflow)) not in _statements:
        _statements[key] = _statements_of(rule.workflow)
    statements = _statements[key]
    # `use rule` keeps the function of the rule that it copies, though not its line.
    code = rule.run_func.__code__
    own = [s for s in statements if s.place == (code.co_filename, code.co_firstlineno)]
    overrides = list(_overrides(statements, own[0].keywords["name"], rule.name)) if own else []
    names = {start: name for name, (start, _) in rule.params._get_names()}
    params, expressions = {}, {}
    for index, value in enumerate(rule.params):
        name = names.get(index, str(index))
        nodes = [s.params[name] for s in (*own, *overrides) if name in s.params]
        if any(_spells(node, value) for node in nodes):
            params[name] = value
        else:
            expressions[name] = _source(nodes)
    command = rule.shellcmd
    nodes = [statement.command for statement in own if statement.command]
    if command and not any(_spells(node, command) for node in nodes):
        command = _source(nodes)
    return {"params": params, "expressions": expressions, "command": command}


def _overrides(
    statements: list[_RuleStatement], first: str | None, last: str
) -> Iterator[_RuleStatement]:
    """Each `use rule` that may lie between a rule's first name and its last."""
    names = {first or last}
    for statement in statements:
        used, new_name = (
            statement.keywords.get("rules", ()),
            statement.keywords.get("name_modifier"),
        )
        is_for_another = first == last and new_name not in (None, "*", last)
        if not is_for_another and ("*" in used or not names.isdisjoint(used)):
            names |= {(new_name or "*").replace("*", name) for name in names}
            yield statement


def _spells(node: ast.expr, value: Any) -> bool:
    try:
        literal = ast.literal_eval(node)
    except (ValueError, TypeError):
        return False
    return type(literal) is type(value) and repr(literal) == repr(value)


def _source(nodes: list[ast.expr]) -> str:
    """Unknown if several statements could have given the value, or if none is seen to have."""
    if len(nodes) != 1 or isinstance(nodes[0], ast.Constant):
        return _UNKNOWN
    return ast.unparse(nodes[0])


def _statements_of(workflow: Any) -> list[_RuleStatement]:
    found: list[_RuleStatement] = []
    for snakefile in workflow.included:
        # It may have been edited or removed since. That must not fail a job.
        with suppress(Exception):
            code, _ = parse(snakefile, workflow, linemap={})
            found += _statements_in(ast.parse(code))
    return found


def _statements_in(tree: ast.AST) -> Iterator[_RuleStatement]:
    """Snakemake translates a rule into a function, and each directive into a decorator."""
    for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
        calls = {
            ast.unparse(call.func): call
            for call in function.decorator_list
            if isinstance(call, ast.Call)
        }
        if head := calls.get("workflow.rule") or calls.get("workflow.userule"):
            keywords = {str(k.arg): ast.literal_eval(k.value) for k in head.keywords}
            params, command = calls.get("workflow.params"), calls.get("workflow.shellcmd")
            yield _RuleStatement(
                (keywords.get("snakefile"), function.decorator_list[0].lineno),
                keywords,
                _arguments(params) if params else {},
                command.args[0] if command else None,
            )


def _arguments(call: ast.Call) -> dict[str, ast.expr]:
    named = {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
    if any(isinstance(argument, ast.Starred) for argument in call.args):
        return named
    return {str(index): argument for index, argument in enumerate(call.args)} | named
