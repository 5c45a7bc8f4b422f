"""Presets and other flagfiles: one flag a line, as absl writes them or as people type them."""

import contextlib
import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from tf_curiosity.config.flags import Assignment, canonical
from tf_curiosity.config.settings import Settings, as_text, fields_by_flag, takes_none
from tf_curiosity.errors import UserError, closest

PRESETS = Path(__file__).parents[1] / "presets"

_INCLUDES = ("config", "flagfile")
_MAX_CHARACTERS = 100_000
_MAX_FILES = 32
_FLAG = re.compile(r"--?\w[\w.-]*(?=[\s=]|$)")
_QUOTED = re.compile(r"""("(?:[^"\\]|\\.)*"|'[^']*')(.*)""")
_SECOND_FLAG = re.compile(r"\s--\w")
_ENDING = re.compile(r"\s(#.*|\\)$")  # a comment, or the backslash of a shell script's line


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.cfg"))


def expand(
    assignments: Iterable[Assignment], reader: Callable[[Path], list[Assignment]] | None = None
) -> list[Assignment]:
    """Replace each --config by its file's flags. A flag given beside it overrides them."""
    files_read: list[Path] = []

    def visit(siblings: list[Assignment], folder: Path) -> list[Assignment]:
        included = []
        for name, value, _ in siblings:
            if name in _INCLUDES:
                path = _locate(value or "", folder)
                files_read.append(path)
                if len(files_read) > _MAX_FILES:
                    raise UserError(
                        f"{path} includes itself, or is one of over {_MAX_FILES} flagfiles; "
                        "remove a --config line."
                    )
                included += visit((reader or read)(path), path.parent)
        return included + [each for each in siblings if each.name not in _INCLUDES]

    return visit(list(assignments), Path())


def read(path: Path) -> list[Assignment]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_MAX_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8.") from None
    if len(text) > _MAX_CHARACTERS:
        raise UserError(f"{path} has over {_MAX_CHARACTERS:,} characters; give a flagfile.")

    assignments = []
    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        origin = f"{path}, line {number}"
        if match := _FLAG.match(line):
            value = _value(line[match.end() :], origin)
            assignments.append(Assignment(canonical(match[0]), value, origin))
        elif line and not line.startswith(("#", "//")):
            raise UserError(
                f"{origin}: {line[:60]!r} is not a flag; write --name=value, or start a comment "
                "with #."
            )
    return assignments


def dumps(settings: Settings) -> str:
    """A flagfile that gives `settings` again."""
    fields = dict(fields_by_flag(type(settings)))
    values = {k: x for k, x in settings.by_flag().items() if x is not None or takes_none(fields[k])}
    values.pop("cluster", None)  # It opens ports, so each start must ask for it.
    return "".join(
        f"--{name}={_quote(each)}\n"
        for name, value in values.items()
        for each in (value if fields[name].metadata["repeats"] else [value])
    )


def _locate(name: str, folder: Path) -> Path:
    """A file, looked for beside the file that names it and then here, or else a preset."""
    for path in folder / name, Path(name).expanduser():
        if path.exists() and not path.is_dir():
            return path
    presets = preset_names()
    if (preset := name.lower().removesuffix(".cfg")) in presets:
        return PRESETS / f"{preset}.cfg"
    match = closest(name, presets)
    fix = f"did you mean {match}?" if match else f"the presets are {', '.join(presets)}."
    raise UserError(f"--config={name!r} is neither a file nor a preset; {fix}")


def _quote(value: object) -> str:
    """Text that a line could not hold as it is becomes a JSON string."""
    if value is None or isinstance(value, bool):
        return str(value).lower()
    text = as_text(value)
    with contextlib.suppress(UserError):
        if text.isprintable() and _value(f"={text}".strip(), "") == text:
            return text
    return json.dumps(text)


def _value(rest: str, origin: str) -> str | None:
    """From what follows a flag's name on its line."""
    assigned = rest.lstrip().startswith("=")
    text = rest.lstrip().removeprefix("=") if assigned else rest
    if quoted := _QUOTED.fullmatch(text.lstrip()):
        value, unclear = _unquote(quoted[1]), bool(_ENDING.sub("", quoted[2]).strip())
    else:
        text = _ENDING.sub("", text)
        value, unclear = text.strip(), bool(_SECOND_FLAG.search(text))
    if unclear:
        raise UserError(f"{origin}: write one flag a line, with the whole value in any quotes.")
    return value if assigned or quoted or value else None


def _unquote(text: str) -> str:
    try:
        return str(json.loads(text))
    except ValueError:
        return text[1:-1]
