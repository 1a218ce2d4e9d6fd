"""A JSON Schema of profiles, with the options of the installed plugins."""

from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter

from aegis_core.errors import AegisError, blaming
from aegis_core.plugin.options import options_of
from aegis_core.plugin.registry import Registry
from aegis_core.profile.schema import Profile

_NULL = {"type": "null"}


def profile_schema() -> dict[str, Any]:
    schema, registry = Profile.model_json_schema(), Registry()
    schema["$schema"] = "https://json-schema.org/draft/2020-12/schema"
    schema["properties"]["extends"] = {"type": "string"}
    # A profile that extends another may leave anything out, and null removes a key.
    del schema["required"]
    for part in schema["properties"]["experts"]["patternProperties"].values():
        part["anyOf"] = [{"$ref": part.pop("$ref")}, _NULL]
    for kind, name in (("expert", "ExpertUse"), ("gate", "Use")):
        use = schema["$defs"][name]
        del use["required"]
        use["properties"]["use"]["enum"] = names = registry.names(kind)
        use["allOf"] = []
        for each in names:
            with suppress(AegisError), blaming(each):  # a broken one takes any option
                options = dict.fromkeys(use["properties"], True) | _options(
                    registry.load(kind, each)
                )
                use["allOf"].append(
                    {
                        "if": {"properties": {"use": {"const": each}}, "required": ["use"]},
                        "then": {"properties": options, "additionalProperties": False},
                    }
                )
    return schema


def _options(plugin: type) -> dict[str, Any]:
    options = {}
    for name, each in options_of(plugin).items():
        own = {} if each.annotation is each.empty else TypeAdapter(each.annotation).json_schema()
        options[name] = {} if "$defs" in own else {"anyOf": [own, _NULL]}
    return options
