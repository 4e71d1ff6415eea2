"""What a server sends in place of a file, and `curl` without `--fail` saves under its name."""

import json
import re
from http import HTTPStatus

from snakemake_filecontract.findings import quote
from snakemake_filecontract.reading.fault import Fault
from snakemake_filecontract.reading.streams import COMPRESSED_SUFFIXES, content_suffix

_PHRASES = "|".join(re.escape(status.phrase) for status in HTTPStatus if status >= 400)
_STATUS = re.compile(rf"\b[45]\d\d\W{{1,20}}(?:\w+\W{{1,3}})?(?:{_PHRASES})|^HTTP/\d", re.I)
_MESSAGE = re.compile(
    rf"\b(?:{_PHRASES}|error|denied|not authori[sz]ed|unavailable|expired|rate limit|no such"
    r"|does not exist|time-?out|timed out|no healthy upstream|invalid (?:user|token|cred)\w*)\b"
    r"|^[45]\d\d$",
    re.I,
)
_HTML = re.compile(r"<(?:!doctype html|html|head|body|title|h1|meta|center|p|div|br|pre)\b", re.I)
_ELEMENT = re.compile(r"<(?![?!/])([\w:.-]+)")
_ERROR_NAME = re.compile(r"error|exception|(?<!de)fault", re.I)
_MESSAGE_KEYS = {"message", "msg", "detail", "reason"}
_STATUS_KEYS = {"status", "statuscode", "status_code", "code", "title"}
_DELIMITED = re.compile(r"\t|[,;][^\s\d]|^[@>#]")
_LONGEST_MESSAGE = 300
# Under compression, such a name promises the very kind of text that servers send.
_TEXT_SUFFIXES = (".html", ".htm", ".xhtml", ".xml", ".svg", ".json", ".jsonl", ".txt", ".log")


def refuse(name: str, start: bytes) -> None:
    """Raises Fault if a file of this name and this start is such a page."""
    if words := _words_of_page(name, start):
        found = f"a web page or an error message: {quote(words)}"
        remedy = "Check the address and the login. `curl --fail` stops at such an answer."
        raise Fault("ERROR_PAGE", "the data that its name promises", found, remedy)


def _words_of_page(name: str, start: bytes) -> str | None:
    encoding = "utf-16" if start.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    text = start.decode(encoding, "replace").strip()
    if "\0" in text and not text.startswith("HTTP/"):
        return None
    promised = content_suffix(name) if name.lower().endswith(COMPRESSED_SUFFIXES) else ""
    if text.startswith("<"):
        is_page = _is_error_markup(text, promised)
    elif text.startswith(("{", "[")):
        is_page = _is_error_json(text, promised)
    else:
        line = text.partition("\n")[0]
        is_prose = len(line) <= _LONGEST_MESSAGE and not _DELIMITED.search(line)
        is_short = len(text) <= _LONGEST_MESSAGE and promised not in _TEXT_SUFFIXES
        is_page = is_prose and bool(_STATUS.search(line) or (is_short and _MESSAGE.search(line)))
    return (" ".join(re.sub(r"<[^<>]*>", " ", text).split()) or text) if is_page else None


def _is_error_markup(text: str, promised: str) -> bool:
    elements = _ELEMENT.findall(text)
    first = re.search(r"<(?:!doctype html|(?![?!/]))", text, re.I)
    if first and _HTML.match(text, first.start()):
        # A page that asks to log in names no error, and is no more the file than one that does.
        return promised not in (".html", ".htm", ".xhtml") or bool(_STATUS.search(text))
    outermost = elements[: 1 if promised in _TEXT_SUFFIXES else 3]
    return any(map(_ERROR_NAME.search, outermost)) or bool(_STATUS.search(text))


def _is_error_json(text: str, promised: str) -> bool:
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return False
    data = data[0] if isinstance(data, list) and len(data) == 1 else data
    if not isinstance(data, dict):
        return False
    is_message = any(
        (key.lower() in _MESSAGE_KEYS and isinstance(value, str))
        or (key.lower() in _STATUS_KEYS and _MESSAGE.search(str(value)))
        for key, value in data.items()
    )
    # A number under such a key is a measurement, as in {"error": 0.03}.
    errors = [
        value
        for key, value in data.items()
        if _ERROR_NAME.search(key) and value and type(value) not in (int, float)
    ]
    if promised in _TEXT_SUFFIXES:
        is_worded = any(isinstance(error, str) for error in errors)
        return (is_message or is_worded) and bool(re.search(_PHRASES, text, re.I))
    return is_message or bool(errors)
