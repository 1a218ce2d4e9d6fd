"""Profiles are checked whole before any work, and run no code."""

import pytest

from aegis_core import AegisError, profiles, score


@pytest.fixture
def write(tmp_path):
    def writing(text, name="mine.yaml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return writing


def problems(*arguments):
    with pytest.raises(AegisError) as raised:
        profiles(*arguments)
    return str(raised.value).splitlines()


@pytest.mark.parametrize("name", profiles()["name"])
def test_shipped_profiles_score(name, capture):
    if name == "she-cb-surrogate" or profiles(name).get("unit") == "flow":
        with pytest.raises(AegisError, match=r"must be trained|reads the true labels"):
            score(capture, name)
        return
    assert score(capture, name).summary["inspected"] == 10


def test_extends_merges_removes_and_replaces(write):
    write("extends: she-cb\nexperts: {catboost: {depth: 3}}", "base/parent.yaml")
    text = "extends: base/parent.yaml\nexperts: {ncre: null, signatures: {use: protocol_checks}}"
    experts = profiles(write(f"{text}\ngate: {{use: priority}}"))["experts"]
    assert experts == {
        "signatures": {"use": "protocol_checks"},
        "catboost": profiles("she-cb")["experts"]["catboost"] | {"depth": 3},
    }


def test_paths_are_relative_to_the_profile(write):
    rules = write("alert ip any any -> any any (sid:1;)", "sub/my.rules")
    path = write("extends: suricata\nexperts: {signatures: {rules: [./my.rules]}}", "sub/p.yaml")
    assert profiles(path)["experts"]["signatures"]["rules"] == [str(rules)]


def test_set_takes_yaml_values():
    shown = profiles("she-cb", ["gate.theta=0.5", "experts.catboost.categorical=[teid]"])
    assert shown["gate"] == {"use": "idcg", "theta": 0.5}
    assert shown["experts"]["catboost"]["categorical"] == ["teid"]


@pytest.mark.parametrize(
    ("override", "expected"),
    [
        ("gate.theta=7", "--set: gate.theta: Input should be less than or equal to 1"),
        ("gate.thta=1", "--set: gate.thta: unknown option; did you mean 'theta'?"),
        ("gate.theta", "write it as key.path=value"),
        ("gate.theta=[", "--set gate.theta: line 1"),
        ("gate.model=catbost", "did you mean 'catboost'?"),
        ("experts.ncr=null", "did you mean 'ncre'?"),
        ("experts.ncre.columns=[tll]", "did you mean 'ttl'?"),
        ("experts.ncre.optinal=true", "did you mean 'optional'?"),
        ("experts.signatures.classes.flod=x", "did you mean 'flood'?"),
        ("experts.signatures.rules=[aegis-gpt]", "did you mean 'aegis-gtp'?"),
    ],
)
def test_a_bad_override_is_explained(override, expected):
    (problem,) = problems("she-cb", [override])
    assert expected in problem


def test_all_problems_come_at_once_with_file_key_and_nearest_name(write):
    parent = write("experts: {a: {use: catbost}}\ndescripton: x", "parent.yaml")
    child = write(
        "extends: parent.yaml\n"
        "extractors: {tunel: {}}\n"
        "experts: {b: {use: catboost, dept: 3, iterations: many}, c: {optional: true}}\n"
        "labels: {scan: {severty: low}}\n"
        "gate: {use: priorty}\n"
    )
    expected = {
        f"{parent}: descripton:": "'description'",
        f"{parent}: experts.a:": "'catboost'",
        f"{child}: extractors.tunel:": "'tunnel'",
        f"{child}: experts.b.dept:": "'depth'",
        f"{child}: experts.b.iterations:": "integer",
        f"{child}: experts.c.use:": "required",
        f"{child}: labels.scan.severty:": "'severity'",
        f"{child}: gate:": "'priority'",
    }
    found = problems(child)
    assert len(found) == len(expected)
    for place, hint in expected.items():
        assert any(line.startswith(place) and hint in line for line in found), place


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25))
HOSTILE = [
    ("a: !!python/object/apply:os.getcwd []", "line 1: could not determine a constructor"),
    (BOMB, "over 100000 values"),
    ("a: &a [*a]", "levels"),
    ("a: " + "[" * 5000, "levels"),
    ("a: &a {x: 1}\nb: {<<: *a}", "not '<<'"),
    ("gate: {}\ngate: {}", "line 2: 'gate' is repeated"),
    ("#" * (2 << 20), "bytes at most"),
    ("extends: mine.yaml", "leads back to itself"),
    ("extends: natve", "did you mean 'native'"),
    ('extends: "a\\0b"', "no such profile"),
    ("gate:\n\tuse: idcg", "use plain spaces"),
    ("extends: native\ndescription:\xa0mine\ngate: {}", "use plain spaces"),
    ("- a list", "a mapping"),
    ("", "a mapping"),
    ("? [a]\n: b", "unhashable"),
    ("a: !!map b", "line 1"),
    ("a: !!bool maybe", "not YAML"),
    ("a: !!timestamp soon", "not YAML"),
    ("a: 2020-13-45", "not YAML"),
    ("experts: {a: 5}", "experts.a"),
    (b"\xff\x00\xfe", "not YAML"),
]


@pytest.mark.parametrize(("text", "cause"), HOSTILE, ids=range(len(HOSTILE)))
def test_hostile_yaml_is_refused_by_name(write, text, cause):
    path = write(text)
    problem = problems(path)[0]
    assert problem.startswith(str(path))
    assert cause in problem


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_profiles_saved_on_windows_are_read(write, encoding):
    path = write("extends: native\r\ndescription: café\r\n".encode(encoding))
    assert profiles(path)["description"] == "café"
