"""Whether an output's path reaches only writers that take it for a mere file name.

Whatever is not recognised here counts as another program, which has to earn staging by evidence.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from snakemake_filecontract.lineage.job import Job
from snakemake_filecontract.promotion.placeholders import code_of, text_of
from snakemake_filecontract.promotion.variables import OUTPUT

_QUOTED = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
_SHELL_TOKEN = re.compile(
    rf"""\d?&?[<>]+[|&]?|[;&|()`\n]|(?:{_QUOTED}|\\.|[^\s;&|()`<>])+""", re.DOTALL
)
_STRING = r"""\"\"\".*?\"\"\"|'''.*?'''|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
_SCRIPT_TOKEN = re.compile(rf"[fr]{{0,2}}(?:{_STRING})|{OUTPUT}(?: {OUTPUT})*|\w+|\S", re.DOTALL)
# An output, or a path inside it if it is a folder.
_PATH = re.compile(rf"{OUTPUT}(?: {OUTPUT})*(?:/(?:(?!\.\.|{OUTPUT}).)*)?")
_MAKES_ITS_FOLDER = re.compile(
    rf"""mkdir\ -p\ "?[$]?[(`]dirname\ "?{OUTPUT}"?[)`]"?(?=[\s;&"']|$)
    | (?:makedirs|dir\.create)\((?:os\.path\.|path\.)?dirname\({OUTPUT}\)(?=[,)])
    | {OUTPUT}(?=\)?\.parent\.mkdir\()""",
    re.VERBOSE,
)
_OVERWRITTEN_BESIDE = re.compile(rf"""(?<![>-])>[ \t]*["']?({OUTPUT})([\w.-]+)""")

_KEYWORDS = {"if", "then", "else", "elif", "do", "while", "until", "!", "{", "time", "command"}
# Each with the options that make it link, print or look around.
_COMMANDS = {
    name: re.compile(unsafe)
    for names, unsafe in {
        "cp mv install": r"-[a-zA-Z]*[slvbnu]|--(?:sym|link|verb|back|parents)",
        "mkdir chmod rm": r"-[a-zA-Z]*v|--verb",
        "tee touch truncate cat sort dd test [ [[ curl wget": r"$^",
    }.items()
    for name in names.split()
}
_SHELLS = {"shell", "system", "check_call"}
_PASSES_ON = {"", "str", "Path", "fspath", "join", "path", "joinpath"}
_FUNCTIONS = set(
    """open GzipFile copy copy2 copyfile copytree move makedirs mkdir exists len touch
    to_csv to_parquet to_excel to_json to_pickle to_feather to_html savefig save savez savetxt
    savez_compressed dump imsave imwrite write_csv write_tsv write_parquet write_table write_json
    write_ipc sink_parquet sink_csv write_delim write_lines write_rds csv table writeLines saveRDS
    fwrite ggsave png pdf svg jpeg sink create""".split()  # noqa: SIM905
)
_METHODS = {"open", "write_text", "write_bytes", "touch", "mkdir", "exists", "endswith", "suffix"}


def only_writes(job: Job) -> bool:
    if code_of(job).kind in ("template", "opaque"):
        return code_of(job).kind == "template"
    text = _MAKES_ITS_FOLDER.sub("", text_of(job))
    return _script_only_writes(text) if code_of(job).kind == "script" else _shell_only_writes(text)


def commands(text: str) -> Iterator[tuple[list[str], list[str]]]:
    """The simple commands of a shell text: the words of each, and its redirections' targets."""
    words: list[str] = []
    targets: list[str] = []
    is_target = False
    for token in (*_SHELL_TOKEN.findall(text), "\n"):
        if token in ";&|()`\n":
            yield words, targets
            words, targets = [], []
        elif token.lstrip("&0123456789")[:1] in ("<", ">"):
            is_target = "<<" not in token
            continue
        elif words or token not in _KEYWORDS:
            (targets if is_target else words).append(re.sub(r"""["']""", "", token))
        is_target = False


def _shell_only_writes(text: str) -> bool:
    for found in reversed(list(_OVERWRITTEN_BESIDE.finditer(text))):
        # Once it is overwritten, as in `> {output}.tmp`, nothing of an earlier run is left in it.
        beside = re.escape(found[1] + found[2]) + r"(?![\w.-])"
        text = text[: found.start()] + re.sub(beside, found[1], text[found.start() :])
    for words, targets in commands(text):
        paths = [word for word in words if "__OUTPUT" in word]
        if paths:
            unsafe = _COMMANDS.get(words[0])
            if unsafe is None or any(map(unsafe.match, words)):
                return False
        paths = [path.removeprefix("of=") for path in (*paths, *targets) if "__OUTPUT" in path]
        if not all(map(_PATH.fullmatch, paths)):
            return False
    return True


@dataclass
class _Call:
    name: str
    strings: list[str] = field(default_factory=list)
    has_path: bool = False


def _script_only_writes(text: str) -> bool:
    tokens = ["", "", *_SCRIPT_TOKEN.findall(text), "", ""]
    calls = [_Call("the script")]
    for index, token in enumerate(tokens):
        is_path = False
        if token == "(":
            name = tokens[index - 1]
            calls.append(_Call(name if name.isidentifier() and name != "with" else ""))
        elif token == ")" and len(calls) > 1:
            call = calls.pop()
            if not _shell_only_writes("".join(call.strings)):
                return False
            is_path = call.has_path
        elif token[-1:] in ("'", '"') and len(token) > 1:
            content = re.sub(r"""(?s)^[fr]*(\"\"\"|'''|["'])(.*)\1$""", r"\2", token)
            if calls[-1].name in _SHELLS:
                calls[-1].strings.append(content.replace("\\n", "\n").replace("\\\n", ""))
            elif (is_path := "__OUTPUT" in token) and not _PATH.fullmatch(content):
                return False
        else:
            is_path = token.startswith("__OUTPUT")
        if is_path and not _is_written_to(calls[-1], tokens[index - 2 : index + 3]):
            return False
    return not any(call.has_path or "__OUTPUT" in "".join(call.strings) for call in calls)


def _is_written_to(call: _Call, around: list[str]) -> bool:
    """`around` holds the path's token with two on either side."""
    if around[3] == ".":
        return around[4] in _METHODS
    if around[3] not in (",", ")", "/") or ".." in around[4]:
        return False
    if call.name in _PASSES_ON:
        call.has_path = True  # Decided at its closing bracket.
        return True
    return call.name in _FUNCTIONS or (call.name in ("cat", "write") and around[0] == "file")
