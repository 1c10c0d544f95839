
const report = {remarks: [], totals: [], topics: [], scenarios: [], ...JSON.parse(document.getElementById("data").textContent)};

function word(tone, text) {
  return el("span", `word tone-${tone}`, text);
}

function header() {
  const root = document.documentElement;
  const flip = () => {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = dark ? "light" : "dark";
  };
  return el("header", "", el("h1", "", "lifecycle"), word(report.verdict, report.tally),
    set(el("button", "control theme", "Light / dark"), {onclick: flip}));
}

function proof(finding, timeline) {
  const spot = finding.spot;
  const lead = (className, text, inLog) => set(el("button", `link ${className}`, text), {onclick: () => timeline.show(spot, inLog)});
  const editClass = (line) => ({"+ ": "added", "- ": "removed"})[line.slice(0, 2)];
  return el("div", "proof",
    finding.evidence && el("pre", "dim", finding.evidence.map((line) => el("span", "", line))),
    finding.advice && el("p", "", el("b", "", "Fix: "), finding.advice),
    finding.edit && el("pre", "", finding.edit.map((line) => el("span", editClass(line), line))),
    spot && el("div", "links", lead("to-timeline", "Show on the timeline", false), spot.logRow >= 0 && lead("to-log", "Show in the log", true)));
}

function card(group, timeline) {
  const folded = group.findings.length > 1 || group.minor;
  const member = (f, i) => set(el("details", "", el("summary", "", f.object), proof(f, timeline)), {open: i === 0 && !group.minor});
  const tone = group.minor ? "note" : group.severity;
  return el("article", `card finding tone-${tone} ${group.consequence ? "consequence" : ""}`,
    el("h3", "", word(tone, group.severity), " ", group.check, " ", el("span", "dim", group.subject, " ", group.tags)),
    el("p", "", group.message),
    folded ? el("div", "members", group.findings.map(member)) : proof(group.findings[0], timeline));
}

function scenario(s) {
  const firstSpot = s.groups?.find((g) => !g.minor)?.findings[0].spot;
  const timeline = s.lifecycles && new Timeline(s.lifecycles, firstSpot?.lifecycle ?? 0);
  const unchecked = s.unchecked && set(el("details", "card unchecked", el("summary", "", `${s.unchecked.length} unchecked`),
    el("ul", "", s.unchecked.map((line) => el("li", "", line)))), {open: s.unchecked.length <= 5});
  const ran = s.seconds > 0;
  return [
    el("div", "intro",
      el("h2", "", word(s.verdict, s.headline), el("span", "", s.name), el("span", "dim", s.platform, ran && `, ${s.seconds.toFixed(1)}s`)),
      s.description && el("p", "dim", s.description),
      s.error && el("pre", "", s.error),
      (s.reasons ?? []).map((reason) => el("p", "", reason)),
      ran && !timeline && s.verdict !== "skipped" && el("p", "dim", "There is no timeline: this report was made without the scenario's recording.")),
    (s.groups || unchecked) && el("div", "findings", (s.groups ?? []).map((g) => card(g, timeline)), unchecked),
    timeline?.node,
  ].filter(Boolean);
}

// back is the index as it was left: its filter, and how far it was scrolled.
const back = {hash: "#", top: 0};
const index = report.scenarios.length > 1 && new Index(report);

// route shows the scenario that the address names, or else the index.
function route() {
  const main = document.querySelector("main");
  const s = report.scenarios[index ? Number(location.hash.slice(1)) - 1 : 0];
  const atIndex = index && main.contains(index.node);
  if (s) {
    if (atIndex) back.top = scrollY;
    const way = index ? set(el("a", "link back", "← All scenarios"), {href: back.hash}) : report.topics.length > 0 && topicList(report, report.topics, true);
    main.replaceChildren(...[way, ...scenario(s)].filter(Boolean));
    scrollTo(0, 0);
  } else if (index) {
    back.hash = location.hash || "#";
    index.filter(new URLSearchParams(location.hash.slice(1)).get("check") ?? "");
    if (atIndex) return;
    main.replaceChildren(index.node);
    scrollTo(0, back.top);
  }
}

document.body.append(header(), ...report.remarks.map((text) => el("p", "remark", text)));
if (report.totals.length > 0) document.body.append(el("p", "totals", report.totals.join(" ")));
document.body.append(el("main"));
addEventListener("hashchange", route);
route();
