"""The YAML around a function's body, as plain data."""

from typing import Any

from renamer.support.errors import InputError
from renamer.support.patterns import compile_lazily

MAX_NESTING = 32
_INTEGER = compile_lazily(r"-?\d{1,20}")
_BOOLEANS = {"true": True, "false": False}


def parse_properties(text: str, first_line: int) -> dict[str, Any]:
    """Built from parser events, so that neither aliases nor deep nesting can exhaust memory or the stack."""
    import yaml

    # Mappings are gathered as flat lists of keys and values, and closed into dicts.
    open_nodes: list[list[Any]] = [[]]
    try:
        # llc takes tabs as indentation, which YAML forbids.
        for event in yaml.parse(text.expandtabs(), yaml.CBaseLoader):
            if isinstance(event, yaml.ScalarEvent):
                is_name = len(open_nodes) == 2 and open_nodes[1][-1:] == ["name"]
                open_nodes[-1].append(event.value if event.style or is_name else _convert_scalar(event.value))
            elif isinstance(event, yaml.CollectionEndEvent):
                items = open_nodes.pop()
                is_mapping = isinstance(event, yaml.MappingEndEvent)
                pairs = zip(map(str, items[::2]), items[1::2], strict=False)
                open_nodes[-1].append(dict(pairs) if is_mapping else items)
            elif isinstance(event, yaml.CollectionStartEvent) and len(open_nodes) <= MAX_NESTING:
                open_nodes.append([])
            elif isinstance(event, yaml.CollectionStartEvent | yaml.AliasEvent):
                line = first_line + (event.start_mark.line if event.start_mark else 0)
                raise InputError(f"MIR has no YAML aliases, nor nesting beyond {MAX_NESTING}", line=line)
    except yaml.MarkedYAMLError as error:
        line = first_line + (error.problem_mark.line if error.problem_mark else 0)
        raise InputError(f"bad YAML: {error.problem}", line=line) from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise InputError(f"bad YAML: {str(error).splitlines()[0]}", line=first_line) from None
    properties = open_nodes[0][0] if open_nodes[0] else None
    if not isinstance(properties, dict) or not isinstance(properties.get("name"), str):
        raise InputError("expected a machine function, with a 'name:'", line=first_line)
    if not isinstance(properties.get("machineFunctionInfo") or {}, dict):
        raise InputError("'machineFunctionInfo:' must be a mapping", line=first_line)
    return properties


def _convert_scalar(scalar: str) -> str | int | bool:
    return int(scalar) if _INTEGER.fullmatch(scalar) else _BOOLEANS.get(scalar, scalar)
