"""Read a profile, with what it extends and what the user overrides."""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from aegis_core.errors import AegisError, naming, nearest
from aegis_core.profile.schema import Profile
from aegis_core.resources import shipped

LARGEST_PROFILE = 1 << 20
MOST_VALUES = 100_000  # with YAML aliases expanded
DEEPEST = 32

Key = tuple[str, ...]
Overrides = Iterable[str] | Mapping[str, Any]


@dataclass
class Draft:
    """A profile's settings, and the file that each came from."""

    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    origins: dict[Key, str] = field(default_factory=dict)

    def place(self, *key: str) -> str:
        """The start of an error message about this key."""
        known = next((key[:n] for n in range(len(key), -1, -1) if key[:n] in self.origins), ())
        return f"{self.origins[known]}: {'.'.join(key)}"

    def validate(self) -> Profile:
        try:
            return Profile.model_validate(self.settings)
        except ValidationError as error:
            raise AegisError("\n".join(map(self._explain, error.errors()))) from None

    def salvage(self) -> tuple[Profile, list[str]]:
        """The part that has a profile's shape, so that its plugins can be checked too; and what
        is wrong with the rest."""
        try:
            return Profile.model_validate(self.settings), []
        except ValidationError as error:
            faults = error.errors()
        sound = deepcopy(self.settings)
        for key, *inner in (fault["loc"] for fault in faults):
            if inner and key in ("experts", "extractors"):
                sound[key].pop(inner[0], None)
            else:
                sound.pop(str(key), None)
        problems = list(map(self._explain, faults))
        if not sound.get("experts"):
            raise AegisError("\n".join(problems))
        return Profile.model_validate(sound), problems

    def _explain(self, problem: Any) -> str:
        key = tuple(map(str, problem["loc"]))
        if problem["type"] == "model_type":
            hint = "expected a mapping"
            if problem["input"] is None and key[0] == "experts":
                known = [name for name, use in self.settings["experts"].items() if use]
                hint = f"there is no such expert to remove; {nearest(key[-1], known)}"
            return f"{self.place(*key)}: {hint}"
        if problem["type"] != "extra_forbidden":
            return f"{self.place(*key)}: {problem['msg']}"
        valid = [*_keys_under(key[:-1]), *["extends"] * (len(key) == 1)]
        return f"{self.place(*key)}: unknown key; {nearest(key[-1], valid)}"

    def override(self, overrides: Overrides) -> None:
        """Each is "key.path=value", or a pair of a mapping."""
        pairs = overrides.items() if isinstance(overrides, Mapping) else map(_split, overrides)
        for dotted, value in pairs:
            if dotted.count(".") >= DEEPEST:
                raise AegisError(f"--set: a key may have {DEEPEST} levels at most")
            for part in reversed(dotted.split(".")):
                value = {part: value}
            self.overlay(value, "--set")

    def overlay(self, layer: dict[str, Any], origin: str, key: Key = ()) -> None:
        """Mappings merge, and null removes a key. Naming another plugin drops the old options."""
        settings = self.settings
        for part in key:
            settings = settings[part]
        if key and layer.get("use", settings.get("use")) != settings.get("use"):
            settings.clear()
        self.origins[key] = origin
        for name, value in layer.items():
            self.origins[*key, name] = origin
            if isinstance(value, dict):
                if not isinstance(settings.get(name), dict):
                    settings[name] = {}
                self.overlay(value, origin, (*key, name))
            elif value is None and name in settings:
                del settings[name]
            else:
                settings[name] = value


def _keys_under(key: Key) -> list[str]:
    """What the schema allows in the mapping at `key`."""
    schema = node = Profile.model_json_schema()
    for part in key:
        node = (
            node.get("properties", {}).get(part)
            or node.get("additionalProperties")
            or node.get("items", {})
        )
        node = node.get("anyOf", [node])[0]
        node = schema["$defs"].get(node.get("$ref", "").rpartition("/")[2], node)
    return list(node.get("properties", ()))


def shipped_profiles() -> dict[str, Path]:
    return dict(sorted((path.stem, path) for path in shipped("profiles").glob("*.yaml")))


def read_profile(profile: str | Path, overrides: Overrides = ()) -> Draft:
    """`profile` is a shipped profile's name or a file."""
    path = _locate(str(profile), Path())
    draft = Draft(path.stem)
    for origin, layer in reversed(_lineage(path)):
        draft.overlay(layer, origin)
    draft.override(overrides)
    return draft


def _locate(name: str, folder: Path) -> Path:
    known = shipped_profiles()
    if name in known:
        return known[name]
    with naming(name):
        if (folder / name).is_file():
            return folder / name
    raise AegisError(f"{name}: no such profile or file; {nearest(name, known)}")


def _lineage(path: Path) -> list[tuple[str, dict[str, Any]]]:
    """The profile's own settings, then those of each profile that it extends."""
    layers: dict[Path, tuple[str, dict[str, Any]]] = {}
    while True:
        with naming(path), path.open("rb") as file:
            layer = read_yaml(file.read(LARGEST_PROFILE + 1), str(path), path.parent)
        if not isinstance(layer, dict):
            raise AegisError(f"{path}: a profile is a mapping of keys, such as 'experts:'")
        parent = layer.pop("extends", None)
        layers[path.resolve()] = str(path), layer
        if parent is None:
            return list(layers.values())
        try:
            extended = _locate(str(parent), path.parent)
        except AegisError as error:
            raise AegisError(f"{path}: extends: {error}") from None
        if extended.resolve() in layers:
            raise AegisError(f"{path}: extends: '{parent}' leads back to itself")
        path = extended


def _split(override: str) -> tuple[str, Any]:
    key, equals, text = override.partition("=")
    if not (equals and key.strip()):
        raise AegisError(f"--set {override}: write it as key.path=value")
    return key.strip(), read_yaml(text, f"--set {key}", Path())


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """PyYAML would keep the last of two equal keys, and drop the first without a word."""
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if key.value == "<<":  # merging nested aliases takes exponential time
                raise yaml.MarkedYAMLError(None, None, "use 'extends', not '<<'", key.start_mark)
            if isinstance(key.value, str) and key.value in seen:
                raise yaml.MarkedYAMLError(None, None, f"'{key.value}' is repeated", key.start_mark)
            seen.add(key.value if isinstance(key.value, str) else None)
        return super().construct_mapping(node, deep)


def _blanks(error: yaml.MarkedYAMLError) -> str:
    """A hint about what looks like a space and is none, up to where the parser stopped."""
    mark: Any = error.problem_mark  # the stubs leave out its buffer
    read = mark.buffer[: mark.pointer + 1] if mark and mark.buffer else ""
    odd = "\xa0" in read or read.endswith("\t")
    return "; use plain spaces, not tabs or no-break spaces" if odd else ""


def read_yaml(text: bytes | str, origin: str, folder: Path | None = None) -> Any:
    """Plain data, from YAML that may be hostile. Errors begin with `origin`."""
    if len(text) > LARGEST_PROFILE:
        raise AegisError(f"{origin}: it may have {LARGEST_PROFILE} bytes at most")
    budget = MOST_VALUES

    def anchor(value: Any, depth: int) -> Any:
        """Copy the value, making paths that start with ./ or ../ relative to the profile."""
        nonlocal budget
        budget -= 1
        if budget < 0 or depth > DEEPEST:
            raise RecursionError
        if isinstance(value, dict):
            return {str(key): anchor(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list):
            return [anchor(item, depth + 1) for item in value]
        if folder and isinstance(value, str) and value.startswith(("./", "../")):
            return str((folder / value).absolute())
        return value

    try:
        return anchor(yaml.load(text, _Loader), 0)
    except RecursionError:
        raise AegisError(f"{origin}: over {MOST_VALUES} values or {DEEPEST} levels") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise AegisError(f"{origin}: line {line}: {error.problem}{_blanks(error)}") from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # a tag's own parser
        raise AegisError(f"{origin}: not YAML text: {str(error).splitlines()[0]}") from None
