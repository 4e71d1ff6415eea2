"""Following an output's path through the variables of a job's code.

A name that holds the path anywhere is taken to hold it everywhere. That can only find more uses.
"""

import functools
import re
from collections.abc import Iterator

OUTPUT = r"__OUTPUT\d+__"

_OUTPUTS = rf"{OUTPUT}(?:[ ]{OUTPUT})*"
_MOST_STEPS = 4
_COMMENT = re.compile(r"(?m)(?:^|(?<=\s))#(?![^\n]*__OUTPUT)[^\n]*")
_ASSIGNMENT = re.compile(
    rf"""(?m)(?:^|(?<=[;&\s"']))(?<!export\ )(?P<name>\w+)
    (?: (?::\ [\w.]+)? [ \t]*(?:=|<-) | (?<=\w)\ in\ ) [ \t]*
    (?P<call>[\w.]*(?:Path|str)\()?"?(?P<value>{_OUTPUTS})"?(?(call)\))[ \t]*(?=$|[;&:])""",
    re.VERBOSE,
)
# In a shell, `of=PATH` after a command's name is an argument.
_BEFORE_AN_ASSIGNMENT = re.compile(
    r"""(?:^|[;&|({\n]|\b(?:then|do|else|for|local|readonly|declare(?:\ -\w+)?)\s)
    [ \t]*(?:\w+=\S*[ \t]+)*\Z""",
    re.VERBOSE,
)
_PAIRED_LOOPS = (
    re.compile(rf"for \w+, ?(\w+) in (?:zip\([\w.]+, ?|enumerate\()({_OUTPUTS})\)"),
    re.compile(rf"for (\w+), ?\w+ in zip\(({_OUTPUTS}), ?[\w.]+\)"),
)
_DEFINITION = re.compile(r"(?m)^[ \t]*def (\w+)\(([^()*]*)\)")
_ARGUMENT = re.compile(rf"\s*(?:(\w+) ?= ?)?(?:(?:Path|str)\()?({_OUTPUTS})\)?\s*")
_PIECE = r"(?:[^(),\[\]{}]|\([^()]*\)|\[[^\[\]]*\])+"


@functools.lru_cache(maxsize=256)
def without_variables(code: str, is_shell: bool) -> str:
    """The code without comments, and with placeholders for variables that hold an output."""
    text = _COMMENT.sub("", code)
    for _ in range(_MOST_STEPS):
        values: dict[str, list[str]] = {}
        for loop in () if is_shell else _PAIRED_LOOPS:
            text = loop.sub(r"for \1 in \2", text)
        text = text if is_shell else _arguments_as_assignments(text)
        for found in reversed(list(_ASSIGNMENT.finditer(text))):
            if not is_shell or _BEFORE_AN_ASSIGNMENT.search(
                text[: found.start()].replace("\\\n", " ")
            ):
                values.setdefault(found["name"], []).insert(0, found["value"])
                text = text[: found.start()] + text[found.end() :]
        if not values:
            break
        for name, outputs in values.items():
            text = _substituted(text, name, " ".join(outputs), is_shell)
    return text


def _substituted(text: str, name: str, value: str, is_shell: bool) -> str:
    text = re.sub(rf"\$\{{{name}\}}|\${name}\b", value, text)
    # Left in braces, an edit such as ${name%.txt} counts as a use of the path.
    text = re.sub(rf"\$\{{{name}(?=[%#/:])", f"${{{value}", text)
    if is_shell:
        return text
    # Neither a function's signature nor the name of a keyword argument uses the value.
    kept = rf"def \w+\([^()]*\)|[(,]\s*{name}=(?!=)"
    use = rf"\{{{name}(?::q)?\}}|(?<![\w./-]){name}\b"
    return re.sub(rf"({kept})|{use}", lambda found: found[1] or value, text)


def _arguments_as_assignments(text: str) -> str:
    """Turn `main(OUTPUT)` into `path = OUTPUT`, for a function `main(path)` of the same code."""
    definitions = _DEFINITION.findall(text)
    for function, signature in definitions:
        names = [re.split("[:=]", piece)[0].strip() for piece in re.findall(_PIECE, signature)]
        calls = re.findall(rf"(?<![\w.])(?<!def ){function}\(((?:{_PIECE}+,?)*+)\)", text)
        is_unambiguous = [name for name, _ in definitions].count(function) == 1
        for arguments in calls if is_unambiguous else ():
            if assignments := "".join(_assignments(arguments, names)):
                call = f"{function}({arguments})"
                rest = ",".join(
                    p for p in re.findall(_PIECE, arguments) if not _ARGUMENT.fullmatch(p)
                )
                text = text.replace(call, f"{function}({rest})") + assignments
    return text


def _assignments(arguments: str, parameters: list[str]) -> Iterator[str]:
    # With a comma in a string, positions could be miscounted.
    pieces = re.findall(_PIECE, arguments)
    if len(pieces) <= len(parameters) and all(
        p.count('"') % 2 == p.count("'") % 2 == 0 for p in pieces
    ):
        for parameter, piece in zip(parameters, pieces, strict=False):
            if found := _ARGUMENT.fullmatch(piece):
                yield f"\n{found[1] or parameter} = {found[2]}"
