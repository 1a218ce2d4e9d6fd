"""No rule is dropped in silence, and none can run code or reach files."""

import pytest

import aegis_core
from aegis_core import AegisError
from aegis_suricata.rules.ruleset import RuleSet
from support.signatures import run_rules


def rule(sid, options='content:"xxx";', action="alert"):
    return f'{action} udp any any -> any any (msg:"rule {sid}"; {options} sid:{sid};)'


@pytest.fixture
def file(tmp_path):
    return tmp_path / "my.rules"


def test_every_rule_is_loaded_or_reported_by_its_line(file, capture, tmp_path):
    lines = [
        "# a comment",
        f"  \t{rule(1)}",
        rule(2, "no_such_keyword;"),
        rule(3).replace("; content", "; \\\n  content"),
        rule(1, 'content:"other";'),
        "words that are no rule",
        rule(4, "requires: version >= 99;"),
        rule(5).replace("any any ->", "$NOWHERE any ->"),
        rule(6, f'content:"{"x" * 9000}";'),
        rule(7, "lua:evil.lua;"),
        rule(8).replace("; content", ";\xa0content"),
    ]
    file.write_text("\n".join(lines))
    _, result = run_rules(capture, file, tmp_path / "out")
    told = result.summary["experts"]["signatures"]
    assert (told["rules_loaded"], told["alerts"]) == (2, {"1": 10, "3": 10})
    reasons = dict(line.removeprefix(f"{file}:").split(": ", 1) for line in told["rules_rejected"])
    expected = {"3": "no_such_keyword", "6": f"at {file}:2", "7": "not a rule", "8": "99"}
    expected |= {"9": "NOWHERE", "10": "longer than", "11": "refused", "12": "unknown rule keyword"}
    assert reasons.keys() == expected.keys()
    for line, words in expected.items():
        assert words in reasons[line]
    assert len(result.summary["warnings"]) == len(expected)


def test_the_higher_revision_wins(file):
    file.write_text(f"{rule(1, 'rev:1;')}\n{rule(1, 'rev:2;')}\n")
    found = RuleSet([str(file)])
    assert (found.rules[1, 1].rev, [each.place for each in found.rejected]) == (2, [f"{file}:1"])


@pytest.mark.parametrize(
    "options",
    [
        "lua:x.lua;",
        "LuaJIT : x.lua;",
        "luaxform:x.lua;",
        "filestore;",
        "filemd5:list;",
        "filesha256:!list;",
        "iprep:src,bad,>,1;",
        "dns.query; datarep:d,>,1,load list,type string;",
        "dns.query; dataset:set,d,type string,load one,save other;",
        "dns.query; dataset:isset,d,type string,\tstate one;",
        'content:"a\\\\";lua:x.lua;',
        "lu\\\na:x.lua;",
    ],
)
def test_unsafe_keywords_are_refused(file, options):
    file.write_text(rule(1, options))
    found = RuleSet([str(file)])
    assert not found.rules
    assert "refused" in found.rejected[0].reason


@pytest.mark.parametrize("opening", ["((", "( ( \t("])
def test_brackets_that_suricata_skips_hide_no_keyword(file, tmp_path, opening):
    (outside := tmp_path / "outside").write_text("0" * 32 + "\n")
    file.write_text(f"alert http any any -> any any {opening}filemd5:{outside}; sid:1;)")
    (reason,) = aegis_core.rules.check(file)["reason"]
    assert "reading it is refused" in reason


@pytest.mark.parametrize("padding", ["", "x"])
def test_options_end_where_suricata_ends_them(file, capture, tmp_path, padding):
    escaped = rule(1, rf'content:"xxx"; metadata:a {padding}\;; gid:5;')
    file.write_text(f"{escaped}\n{rule(2)[:-1]} options:x;)")
    (pack,) = run_rules(capture, file, tmp_path / "out")[1].summary["experts"]["signatures"][
        "packs"
    ]
    assert (pack["fired"], pack["rejected"]) == ({"5:1": 10}, 1)


def test_datasets_cannot_fill_the_memory(file):
    sets = (f"dns.query; dataset:isset,d{n},type string,hashsize 65536;" for n in range(260))
    file.write_text("\n".join(rule(sid, options) for sid, options in enumerate(sets, 1)))
    (pack,) = aegis_core.rules.check(file).attrs["packs"]
    assert 64 <= pack["loaded"] <= 256


@pytest.mark.parametrize("action", ["reject", "rejectboth", "REJECT"])
def test_suricata_is_never_told_to_answer(file, action):
    file.write_text(rule(1, action=action))
    assert RuleSet([str(file)]).rules[1, 1].text == rule(1)


@pytest.mark.parametrize(("encoding", "loaded"), [("utf-8-sig", ["1", "2"]), ("cp1252", ["2"])])
def test_files_saved_on_windows(file, capture, tmp_path, encoding, loaded):
    text = f"# règles\n{rule(1).replace('rule', 'règle')}\n{rule(2)}\n"
    file.write_text(text, encoding, newline="\r\n")
    summary = run_rules(capture, file, tmp_path / "out")[1].summary
    assert list(summary["experts"]["signatures"]["alerts"]) == loaded
    assert ["my.rules:2: not UTF-8" in line for line in summary["warnings"]] == [True] * (
        2 - len(loaded)
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"# nothing\n", "holds no rules"),
        (rule(1).encode("utf-16"), "save it as UTF-8"),
        (rule(1, "no_such_keyword;").encode(), "no rule could be loaded"),
    ],
)
def test_rules_that_give_nothing_to_run_fail_the_run(file, capture, tmp_path, content, cause):
    file.write_bytes(content)
    with pytest.raises(AegisError, match=cause):
        run_rules(capture, file, tmp_path / "out")


def test_a_link_out_of_a_pack_is_refused(file, tmp_path):
    file.write_text(rule(1))
    (tmp_path / "pack").mkdir()
    (tmp_path / "pack" / "link.rules").symlink_to(file)
    with pytest.raises(AegisError, match="link out of its pack"):
        RuleSet([str(tmp_path / "pack")])


def test_added_rules_join_the_shipped_pack_with_their_labels(file, capture):
    file.write_text(rule(1, "priority:1; metadata:aegis_label mine, fight FGT0000;"))
    result = aegis_core.score(capture, "suricata", rules=file.parent)
    shipped = len(RuleSet(["aegis-gtp"]).rules)
    assert result.summary["experts"]["signatures"]["rules_loaded"] == shipped + 1
    (incident,) = result.summary["incidents"]
    assert [incident[key] for key in ("label", "severity", "fight")] == ["mine", "high", "FGT0000"]
