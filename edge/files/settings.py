"""YAML files into typed settings: node.yaml, protocols and column maps."""

import re
from pathlib import Path
from typing import Any

import msgspec
import yaml

from edge.errors import InputError, field_error, naming
from edge.files.disk import decode, read_bytes

MAX_SETTINGS_BYTES = 2**20
MAX_DEPTH = 32
MAX_VALUES = 100_000  # with aliases written out
_TOO_DEEP = f"the settings are nested too deeply; the limit is {MAX_DEPTH} levels"


def _check_size(text: str) -> None:
    """Before anything is built: a few lines of aliases can stand for billions of values."""
    values, open_at, anchored = 0, list[tuple[str | None, int]](), dict[str | None, int]()
    for event in yaml.parse(text, yaml.CSafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_at.append((event.anchor, values))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_at.pop()
            anchored[anchor] = values - before
        values += anchored.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if len(open_at) > MAX_DEPTH:
            raise InputError(_TOO_DEEP)
        if values > MAX_VALUES:
            raise InputError(f"the settings have over {MAX_VALUES:,} values")


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        # PyYAML would let the later of two equal keys win in silence.
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise InputError(f"line {key.start_mark.line + 1}: `{key.value}` is given twice")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _decimal_comma(_: _Loader, node: yaml.ScalarNode) -> float:
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", node.value):
        raise InputError(
            f"line {node.start_mark.line + 1}: the comma in {node.value} may be a decimal one or "
            "group thousands; write the number without it"
        )
    return float(node.value.replace(",", "."))


_Loader.add_implicit_resolver("!comma", re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?$"), "-+0123456789")
_Loader.add_constructor("!comma", _decimal_comma)


def _with_spaces(text: str) -> str:
    """YAML forbids indenting with tabs. Their width is in doubt only if other lines use spaces."""
    if re.search(r"^ +[^ #\r\n]", text, re.M):
        return text
    return re.sub(r"^\t+", lambda tabs: "  " * len(tabs[0]), text, flags=re.M)


def load_settings(path: Path, kind: Any) -> Any:
    """Reads a value of type `kind`. A `Path` in it counts from the file's own folder."""

    def resolve(_: type, value: object) -> Path:
        if not isinstance(value, str):
            raise TypeError("Expected a path")
        return path.parent / Path(value.replace("\\", "/")).expanduser()

    with naming(path):
        text = _with_spaces(decode(read_bytes(path, MAX_SETTINGS_BYTES)))
        try:
            _check_size(text)
            # Not strict, because YAML 1.1 reads 1e-5 as text.
            return msgspec.convert(yaml.load(text, _Loader), kind, strict=False, dec_hook=resolve)
        except yaml.MarkedYAMLError as error:
            if "nesting depth" in str(error.problem):  # libyaml reads ahead, to its own limit
                raise InputError(_TOO_DEEP) from None
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            tabs = "; indent with spaces or with tabs, not both" * (
                "\t" in (text + "\n" * line).split("\n")[line - 1]
            )
            raise InputError(f"line {line} is not valid YAML: {error.problem}{tabs}") from None
        except (yaml.YAMLError, ValueError) as error:
            raise InputError(" ".join(str(field_error(error)).split())) from None
        except RecursionError:
            raise InputError("the settings contain themselves") from None
