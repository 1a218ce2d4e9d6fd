"""Keep a rule from running code or reaching files. Suricata's own switches do not confine it."""

import re
from collections.abc import Callable

_HASH_LISTS = ("filemd5", "filesha1", "filesha256")
_SETS = ("dataset", "datarep")
# Every semicolon counts, escaped or not, so that no difference between parsers can hide an option.
_OPTION = re.compile(
    rf"(;\s*)(lua\w*|filestore|iprep|{'|'.join((*_HASH_LISTS, *_SETS))})\s*(?::([^;]*))?(?=;|$)",
    re.IGNORECASE,
)
_MASK = "aegis_"
_MASKED = re.compile(rf"(?<=[(;])(\s*){_MASK}(?=lua|file|iprep|data)", re.IGNORECASE)


def screened(body: str, side_file: Callable[[str], str]) -> str:
    """The options, with each file they read replaced by `side_file(name)`; or a ValueError."""

    def rewrite(option: re.Match[str]) -> str:
        keyword, value = option[2].lower(), (option[3] or "").strip()
        if keyword.startswith("lua"):
            raise ValueError(f"'{keyword}' runs code, and is refused")
        if keyword not in (*_HASH_LISTS, *_SETS) or "\\" in value:
            raise ValueError(f"'{keyword}' could reach files outside the pack, and is refused")
        if keyword in _HASH_LISTS:
            negation = "!" * value.startswith("!")
            name = value.removeprefix("!").strip().strip('"')
            return f"{option[1]}{keyword}:{negation}{side_file(name)}"
        parts = value.split(",")
        settings = [_setting(keyword, part, side_file) for part in parts[2:]]
        return f"{option[1]}{keyword}:{','.join([*parts[:2], *settings])}"

    return _OPTION.sub(rewrite, f";{body}")[1:]


def _setting(keyword: str, part: str, side_file: Callable[[str], str]) -> str:
    key, value = [*part.split(None, 1), "", ""][:2]
    if key.lower() in ("save", "state"):
        raise ValueError(f"'{keyword}' with '{key}' writes a file, and is refused")
    if key.lower() == "hashsize" and not re.fullmatch(r"\d{1,7}\s*", value):
        raise ValueError("a 'hashsize' of ten million or more is refused")
    return f"load {side_file(value.strip())}" if key.lower() == "load" else part


def masked(rule: str) -> str:
    """Rename those keywords, for a program that would follow them to their files."""
    head, _, body = rule.partition("(")
    hidden = _OPTION.sub(lambda found: found[1] + _MASK + found[0][len(found[1]) :], f";{body}")
    return f"{head}({hidden[1:]}"


def unmasked(rule: str) -> str:
    return _MASKED.sub(r"\1", rule)
