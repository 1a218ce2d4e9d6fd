"""Third-party packs: the forms that they come in, checking them, and keeping them up to date."""

import io
import json
import subprocess
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from scapy.layers.inet import ICMP, IP

import aegis_core
from aegis_core import AegisError
from simulator import simulate
from support.signatures import alerts_in, run_rules
from support.traffic import datagram, tunnel, write_ip
from workshop.tshark import matching


def rule(sid, options='content:"xxx";', header="udp any any -> any any"):
    return f'alert {header} (msg:"rule {sid}"; {options} sid:{sid};)\n'


def tarball(path, files):
    with tarfile.open(path, "w:gz") as archive:
        for name, text in files.items():
            (entry := tarfile.TarInfo(name)).size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return path


def packs_of(result):
    return result.summary["experts"]["signatures"]["packs"]


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("AEGIS_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def server(tmp_path):
    (folder := tmp_path / "served").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield folder / "pack.tar.gz", f"http://127.0.0.1:{server.server_port}/pack.tar.gz"
        server.shutdown()


def test_a_strangers_rule_fires_once_for_each_get_in_the_tunnels(tmp_path):
    capture = tmp_path / "web.pcap"
    simulate(capture, 11, applications=["browsing"], subscribers=8, packets=20_000, loss=0)
    text = rule(1, 'http.method; content:"GET";', "http any any -> any any")
    alerts, _ = run_rules(
        capture, tarball(tmp_path / "p.tgz", {"r/web.rules": text}), tmp_path / "o"
    )
    inner = [each for each in alerts if each["aegis"]["view"] == "inner"]
    assert len(inner) == len(matching(capture, 'gtp && http.request.method == "GET" && !icmp')) > 20


def test_a_zip_with_a_manifest_and_an_informational_rule(capture, tmp_path):
    manifest = "name: mine\nversion: 2\nvariables: {MINE: 'any'}\nlabels: [{sid: 1, label: beacon}]"
    with zipfile.ZipFile(tmp_path / "p.zip", "w") as archive:
        archive.writestr("pack.yaml", manifest)
        archive.writestr("a.rules", rule(1, 'content:"x"; dsize:100;', "udp $MINE any -> any any"))
        archive.writestr("b.rules", rule(2, 'content:"x"; classtype:not-suspicious;') + "junk\n")
    alerts, result = run_rules(capture, tmp_path / "p.zip", tmp_path / "out")
    (pack,) = packs_of(result)
    assert (pack["name"], pack["rules"], pack["loaded"], pack["rejected"]) == ("mine", 3, 2, 1)
    assert (pack["fired"], len(alerts)) == ({"1": 1, "2": 10}, 11)
    assert result.summary["labels"] == {"beacon": 1, "benign": 9}


def test_a_pack_from_a_python_distribution(capture, tmp_path, monkeypatch):
    (about := tmp_path / "theirs-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: theirs\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[aegis.rules]\ntheirs = their_rules\n")
    (tmp_path / "their_rules").mkdir()
    (tmp_path / "their_rules/a.rules").write_text(rule(1))
    monkeypatch.syspath_prepend(tmp_path)
    assert packs_of(aegis_core.score(capture, rules="theirs"))[1]["fired"] == {"1": 10}


@pytest.mark.parametrize("name", ["../out.rules", "/etc/out.rules"])
def test_an_entry_outside_the_pack_is_refused(capture, tmp_path, name):
    with pytest.raises(AegisError, match="outside"):
        aegis_core.score(capture, rules=tarball(tmp_path / "p.tgz", {name: rule(1)}))


def test_a_bomb_is_refused(capture, tmp_path):
    with (
        zipfile.ZipFile(tmp_path / "p.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a.rules", "w") as file,
    ):
        for _ in range(600):
            file.write(bytes(1 << 20))
    with pytest.raises(AegisError, match="at most"):
        aegis_core.score(capture, rules=tmp_path / "p.zip")


def test_check_names_each_bad_rule_by_its_line(aegis, tmp_path):
    lines = [
        rule(1),
        rule(2, "nonsense;"),
        rule(3, "flowbits:isset,never;"),
        rule(4, "", "gtp any any -> any any"),
    ]
    (one := tmp_path / "one.rules").write_text("".join(lines))
    (two := tmp_path / "two.rules").write_text(rule(1, 'content:"other";'))
    done = aegis("rules", "check", one, two, one)
    told = dict(line.split(": ", 1) for line in done.out.splitlines() if ": " in line)
    assert done.status == 2
    assert ("nonsense" in told[f"{one}:2"], "never" in told[f"{one}:3"]) == (True, True)
    assert "GTP" in told[f"{one}:4"]
    assert all(name in told[f"{two}:1"] for name in ("'one", "'two"))
    assert done.out.count("given twice") == 1


def test_a_failing_example_fails_the_test(aegis, tmp_path):
    (tmp_path / "a.rules").write_text(rule(1))
    examples = {1: {"match": {"good": {"udp": "787878"}, "bad": {"udp": "79"}}}}
    (tmp_path / "pack.yaml").write_text(json.dumps({"examples": examples}))
    done = aegis("rules", "test", tmp_path)
    assert (done.status, "'bad' must match" in done.out, "1 of 2" in done.out) == (2, True, True)


def test_add_update_and_remove(aegis, capture, server, tmp_path):
    def fired():
        return set(packs_of(aegis_core.score(capture, "suricata", rules="mine"))[1]["fired"])

    path, url = server
    setter, user = rule(4, 'content:"x"; flowbits:set,b;'), rule(5, "flowbits:isset,b; dsize:>0;")
    text = rule(1) + "# " + rule(2) + rule(3, 'content:"yyy";') + "# " + setter + user
    tarball(path, {"rules/a.rules": text})
    lists = {"disable": "1\n", "enable": "2\n", "modify": '3 "yyy" "xxx"\n'}
    for name, content in lists.items():
        (tmp_path / name).write_text(content)
    aegis_core.rules.add(url, "mine", **{name: tmp_path / name for name in lists})
    assert fired() == {"2", "3", "5"}  # 4 was enabled, silently, to set 5's flowbit

    tarball(path, {"rules/a.rules": text + rule(6)})
    assert aegis("rules", "update").status == 0
    path.write_bytes(path.read_bytes()[:-40])
    done = aegis("rules", "update", "mine")
    assert (done.status, "stays as it was" in done.err) == (2, True)
    assert fired() == {"2", "3", "5", "6"}
    assert "mine" in aegis("rules", "list").out
    assert aegis("rules", "remove", "mine").status == 0
    assert list(aegis_core.rules()["name"]) == ["aegis-gtp"]


def test_a_rule_that_no_list_can_reach_is_named(aegis, tmp_path):
    (tmp_path / "a.rules").write_text(rule(1) + rule(2).replace("alert", "rejectboth"))
    (tmp_path / "disable").write_text("2\n")
    done = aegis("rules", "add", tmp_path / "a.rules", "--disable", tmp_path / "disable")
    assert (done.status, "a.rules:2: suricata-update passes over" in done.err) == (0, True)


def test_scoring_fetches_nothing(capture, server):
    with pytest.raises(AegisError, match="only 'aegis rules add' fetches"):
        aegis_core.score(capture, rules=server[1])


def test_rules_load_once_and_no_capture_shows_in_the_next(tmp_path):
    limit = "threshold:type limit, track by_rule, count 2, seconds 600;"
    (rules := tmp_path / "a.rules").write_text(rule(1, f'content:"xxx"; {limit}'))
    (folder := tmp_path / "many").mkdir()
    for number in range(4):
        write_ip(folder / f"{number}.pcap", [tunnel(datagram(b"xxx", id=n)) for n in range(5)])
    alerts, result = run_rules(folder, rules, tmp_path / "out")
    assert [each["pcap_cnt"] for each in alerts] == [1, 2] * 4
    assert result.summary["experts"]["signatures"]["loads"] == 1


def test_an_older_capture_is_not_timed_out_by_the_clock_of_the_one_before(tmp_path):
    """It is a race in Suricata 7, which about one capture in five loses."""
    burst = "threshold:type both, track by_both, count 2000, seconds 1;"
    (rules := tmp_path / "a.rules").write_text(rule(1, f'content:"xxx"; {burst}'))
    (folder := tmp_path / "many").mkdir()
    for number in range(20):
        times = [(20 - number) * 10**11] * 2000
        write_ip(folder / f"{number:02}.pcap", [bytes(datagram(b"xxx"))] * 2000, times)
    alerts, result = run_rules(folder, rules, tmp_path / "out")
    assert [each["timestamp"] for each in alerts] == list(result.incidents["start"])
    assert (len(alerts), result.summary["experts"]["signatures"]["loads"]) == (20, 1)


def test_the_alerts_of_an_earlier_run_are_used(tmp_path):
    packets = [
        datagram(b"quiet"),
        datagram(b"xxx", id=2),
        IP(src="10.1.1.1", dst="10.1.1.2") / ICMP(),
    ]
    capture = write_ip(tmp_path / "plain.pcap", packets)
    (tmp_path / "a.rules").write_text(rule(1) + rule(2, "itype:8;", "icmp any any -> any any"))
    settings = "%YAML 1.1\n---\noutputs: [{eve-log: {enabled: yes, types: [alert]}}]\n"
    (tmp_path / "s.yaml").write_text(settings)
    command = ["suricata", "-c", "s.yaml", "-S", "a.rules", "-r", capture, "-l", ".", "-k", "none"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    result = aegis_core.score(capture, "suricata", eve=tmp_path / "eve.json", output=tmp_path / "o")
    assert list(result.verdicts["label"]) == ["benign", "signature", "signature"]
    assert [each["pcap_cnt"] for each in alerts_in(tmp_path / "o")] == [2, 3]
