"""A plugin's options are the parameters of its constructor."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError

from aegis_core.errors import nearest


def options_of(plugin: type) -> dict[str, inspect.Parameter]:
    """A constructor that takes `**options` also has those of its base class."""
    parameters = inspect.signature(plugin, eval_str=True).parameters
    options = {
        name: parameter
        for name, parameter in parameters.items()
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    }
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for name, parameter in options_of(plugin.__mro__[1]).items():
            options.setdefault(name, parameter)
    return options


def check_options(
    plugin: type, given: Mapping[str, Any], reserved: Iterable[str] = ()
) -> tuple[dict[str, Any], dict[str, str]]:
    """The options in their declared types, and what is wrong with the others.

    `reserved` are the keys that the host takes for itself, which a misspelling may have meant.
    """
    parameters = options_of(plugin)
    problems = {
        name: "this option is required"
        for name, parameter in parameters.items()
        if parameter.default is parameter.empty and name not in given
    }
    options = {}
    for name, value in given.items():
        if name not in parameters:
            problems[name] = f"unknown option; {nearest(name, [*parameters, *reserved])}"
            continue
        annotation = parameters[name].annotation
        try:
            declared = annotation is not inspect.Parameter.empty
            options[name] = TypeAdapter(annotation).validate_python(value) if declared else value
        except ValidationError as error:
            problems[name] = error.errors()[0]["msg"]
    return options, problems
