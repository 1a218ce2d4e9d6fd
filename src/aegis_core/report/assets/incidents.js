// The list of incidents. Only the rows in view are built, and text only ever becomes text nodes.
"use strict";

const PAGE = 50;
const SEVERITIES = ["high", "medium", "low"];

const merged = document.querySelector("[data-merged]") !== null;

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

const code = (text) => make("code", {}, text);
const cell = (className, ...children) => make("td", { className }, ...children);
const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 3 });
const percent = (value) => (value === null ? "" : `${Math.floor(value * 100 + 1e-6)}%`);
const moment = (timestamp) => Date.parse(timestamp?.replace("+0000", "Z")) || 0;

function duration(seconds) {
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

function copyable(text) {
  const shown = code(text);
  const button = make("button", {}, "Copy");
  button.onclick = () => {
    getSelection().selectAllChildren(shown);
    navigator.clipboard?.writeText(text).then(() => (button.textContent = "Copied"), () => {});
  };
  return make("div", { className: "copy" }, shown, button);
}

function technique(id) {
  const href = `https://fight.mitre.org/techniques/${id}`;
  return /^FGT[\d.]+$/.test(id) ? make("a", { href, rel: "noreferrer" }, id) : id;
}

function parties({ subscriber, tunnel, sources, targets, fight, capture }) {
  const sample = (census) => census.count > 1 && `${number(census.count)}, among them ${census.sample.join(", ")}`;
  const entries = {
    Subscriber: subscriber && [subscriber.address, subscriber.imsi && `IMSI ${subscriber.imsi}`, subscriber.apn].filter(Boolean).join(" · "),
    Tunnel: tunnel && `TEID 0x${tunnel.teid.toString(16).padStart(8, "0")} at ${tunnel.receiver}`,
    Sources: sample(sources),
    Targets: sample(targets),
    "MITRE FiGHT": fight && technique(fight),
    Capture: capture,
  };
  const terms = Object.entries(entries).filter(([, value]) => value);
  return make("dl", {}, terms.flatMap(([term, value]) => [make("dt", {}, term), make("dd", {}, value)]));
}

function finding({ expert, check, reason, packets, facts }) {
  const { basis, ...rest } = facts;
  const shown = Object.entries(rest).map(([name, value]) =>
    code(`${name} ${typeof value === "number" ? +value.toFixed(3) : JSON.stringify(value)}`));
  const list = make("div", { className: "facts" }, shown);
  return make("div", {},
    make("p", {}, make("b", {}, check ? `${expert}, ${check}` : expert), ` on ${number(packets)}: ${reason ?? ""}`,
      basis > 0 && ` (it rests on frame ${basis}${merged ? " of the captures merged by time" : ""})`),
    shown.length > 8 ? make("details", {}, make("summary", {}, `${shown.length} facts`), list) : list);
}

function opinion({ expert, label, confidence, check }) {
  const accuses = label && label !== "benign";
  return make("tr", {},
    cell("", expert),
    cell("", accuses ? make("b", {}, label) : label ?? make("small", {}, "no opinion")),
    cell("number", percent(confidence)),
    cell("", check));
}

function detail(incident) {
  const heading = (text) => make("h3", {}, text);
  const filters = Object.entries(incident.filters);
  return make("tr", { className: "detail" }, make("td", { colSpan: 9 },
    make("p", { className: "sentence" }, incident.evidence),
    make("div", { className: "pair" },
      make("div", {}, parties(incident), heading("Findings"), incident.findings.map(finding)),
      make("div", {}, heading(`Every expert, on frame ${incident.first.packet}`), make("table", {}, incident.opinions.map(opinion)))),
    heading("Wireshark filter"),
    filters.flatMap(([capture, filter]) => [filters.length > 1 && make("small", {}, capture), copyable(filter)]),
    !filters.length && make("p", {}, "It is too long for this page: see summary.json.")));
}

function row(incident) {
  const line = make("tr", { className: "incident", id: `incident-${incident.id}`, tabIndex: 0, ariaExpanded: "false" },
    cell("", incident.id),
    cell("", make("span", { className: `pill ${incident.severity}` }, incident.severity)),
    cell("", incident.label),
    cell("", code(incident.by)),
    cell("", code(incident.on)),
    cell("whole", incident.start?.slice(0, 19).replace("T", " ")),
    cell("number", duration(incident.seconds)),
    cell("number", number(incident.packets)),
    cell("number", percent(incident.confidence)));
  line.onclick = () => {
    const open = line.ariaExpanded === "true";
    line.ariaExpanded = String(!open);
    if (open) line.nextSibling.remove();
    else line.after(detail(incident));
  };
  line.onkeydown = (event) => event.key === "Enter" && line.click();
  return line;
}

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function list(section) {
  const incidents = await unpack(section.dataset.incidents);
  const [body, search, more, tally] = ["tbody", "input", ".more", "output"].map((name) => section.querySelector(name));
  const choices = [...section.querySelectorAll("select")];
  let matching = [];
  let shown = 0;

  for (const incident of incidents) {
    const { id, label, by, on, evidence, fight, capture, subscriber, sources, targets, findings } = incident;
    incident.seconds = (moment(incident.end) - moment(incident.start)) / 1000;
    incident.words = [`#${id}#`, label, by, on, evidence, fight, capture, Object.values(subscriber ?? {}),
      sources.sample, targets.sample, findings.map((each) => [each.check, each.reason])].join(" ").toLowerCase();
  }
  for (const choice of choices) {
    const values = new Set(incidents.map((incident) => incident[choice.name]));
    choice.append(...[...values].map((value) => make("option", { value }, value)));
  }

  function extend() {
    body.append(...matching.slice(shown, (shown += PAGE)).map(row));
    more.hidden = shown >= matching.length;
  }

  function refresh() {
    const words = search.value.toLowerCase().split(/\s+/);
    matching = incidents.filter((incident) =>
      choices.every(({ name, value }) => !value || incident[name] === value) &&
      words.every((word) => incident.words.includes(word)));
    tally.value = `${number(matching.length)} of ${number(incidents.length)}`;
    body.replaceChildren();
    shown = 0;
    extend();
  }

  function sortBy(button) {
    const key = button.dataset.sort;
    const header = button.parentNode;
    const descending = header.ariaSort ? header.ariaSort === "ascending" : header.className === "number";
    for (const other of header.parentNode.children) other.ariaSort = null;
    header.ariaSort = descending ? "descending" : "ascending";
    const value = (incident) => (key === "severity" ? SEVERITIES.indexOf(incident.severity) : incident[key] ?? "");
    const { compare } = new Intl.Collator("en", { numeric: true });
    const order = (a, b) => (typeof a === "number" ? a - b : compare(a, b));
    incidents.sort((a, b) => order(value(a), value(b)) * (descending ? -1 : 1));
    refresh();
  }

  function reveal(hash) {
    const wanted = incidents.find((incident) => hash === `#incident-${incident.id}`);
    if (!wanted) return;
    if (!document.querySelector(hash)) {
      for (const choice of choices) choice.value = "";
      search.value = `#${wanted.id}#`;
      refresh();
    }
    const line = document.querySelector(hash);
    if (line.ariaExpanded !== "true") line.click();
    line.scrollIntoView();
  }

  section.querySelector(".controls").oninput = refresh;
  more.onclick = extend;
  for (const button of section.querySelectorAll("[data-sort]")) button.onclick = () => sortBy(button);
  document.onclick = (event) => reveal(event.target.closest("a")?.hash);
  refresh();
  reveal(location.hash);
}

document.querySelectorAll("[data-incidents]").forEach(list);
