"""YAML files into typed settings: node.yaml, protocols and column maps."""

from pathlib import Path
from typing import Any

import msgspec
import yaml

from edge.errors import InputError, field_error, naming
from edge.files.disk import decode, read_bytes

MAX_SETTINGS_BYTES = 2**20


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        # PyYAML would let the later of two equal keys win in silence.
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise InputError(f"line {key.start_mark.line + 1}: `{key.value}` is given twice")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def load_settings(path: Path, kind: Any) -> Any:
    """Reads a value of type `kind`. A `Path` in it counts from the file's own folder."""

    def resolve(_: type, value: object) -> Path:
        if not isinstance(value, str):
            raise TypeError("Expected a path")
        return path.parent / Path(value).expanduser()

    with naming(path):
        text = decode(read_bytes(path, MAX_SETTINGS_BYTES))
        try:
            # Not strict, because YAML 1.1 reads 1e-5 as text.
            return msgspec.convert(yaml.load(text, _Loader), kind, strict=False, dec_hook=resolve)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise InputError(f"line {line} is not valid YAML: {error.problem}") from None
        except (yaml.YAMLError, ValueError) as error:
            raise InputError(" ".join(str(field_error(error)).split())) from None
        except RecursionError:
            raise InputError("the settings are nested too deeply") from None
