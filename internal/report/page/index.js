
// topicList has a row for each topic, which unfolds to its message and all its scenarios.
function topicList(report, topics, unfolded) {
  const mention = ({name, scenario, objects}) => {
    if (scenario < 0) return el("li", "", name, el("span", "dim", ` (${objects.join(", ")})`));
    const on = report.columns && el("span", "dim", ` (${report.scenarios[scenario].platform})`);
    return el("li", "", set(el("a", "link", name, on), {href: `#${scenario + 1}`}));
  };
  const fewLead = topics.filter((t) => t.leads).length <= 3;
  const row = (t) => {
    const names = [...new Set(t.parts.map((part) => part.name))];
    const shown = Math.max(names.filter((_, i) => names.slice(0, i + 1).join(", ").length <= 70).length, 1);
    const named = names.slice(0, shown).join(", ") + (names.length > shown ? ` +${names.length - shown}` : "");
    return set(el("details", "topic",
      el("summary", "", word(t.label === "gone" ? "pass" : t.tone, t.label), el("b", "title", t.title),
        el("span", "found", `${t.found} found`), el("span", "fixable", t.fixable && `fixable: ${t.fixable}`), el("span", "dim names", named)),
      el("p", "", t.gist), el("ul", "", t.parts.map(mention))), {open: unfolded || t.open || t.leads && fewLead});
  };
  return el("section", "card topics", topics.map(row));
}

// checksOf returns the checks of some runs, each with the tone of its gravest finding, the gravest first.
function checksOf(runs) {
  const tones = ["error", "warning", "note"];
  const groups = runs.flatMap((s) => s.groups ?? []).map((g) => ({check: g.check, tone: g.minor ? "note" : g.severity, fresh: g.new}));
  const checks = new Map();
  for (const g of groups.sort((a, b) => tones.indexOf(a.tone) - tones.indexOf(b.tone))) {
    if (!checks.has(g.check)) checks.set(g.check, g);
    checks.get(g.check).fresh ||= g.fresh;
  }
  return checks;
}

// Index is the first page of a report of several scenarios: the topics, and then each scenario, the worst first.
class Index {
  constructor(report) {
    this.report = report;
    const verdicts = ["fail", "inconclusive", "pass", "skipped"];
    this.rows = (report.rows ?? report.scenarios.map((s, i) => ({name: s.name, cells: [i]}))).map((row) => {
      const runs = row.cells.filter((i) => i >= 0).map((i) => report.scenarios[i]);
      const checks = checksOf(runs);
      return {checks, rank: Math.min(...runs.map((s) => verdicts.indexOf(s.verdict))), node: this.row(row, runs, checks)};
    }).sort((a, b) => a.rank - b.rank);

    const checks = [...new Set(this.rows.flatMap((row) => [...row.checks.keys()]))].sort();
    const option = (value, text) => set(el("option", "", text), {value});
    this.picker = set(el("select", "control", option("", "Every check"),
      checks.map((check) => option(check, `${check} (${this.rows.filter((row) => row.checks.has(check)).length})`))),
    {ariaLabel: "Filter by check", onchange: () => location.hash = Index.address(this.picker.value)});
    this.count = el("span", "dim count");
    this.topics = el("div");
    const heads = report.columns?.map((parts) => parts.join("\n")) ?? ["Verdict"];
    this.node = el("div", "index", el("div", "filter", this.picker, this.count), this.topics,
      el("nav", "card", el("table", "",
        el("thead", "", el("tr", "", ["Scenario", ...heads, "Checks", "Caveats"].map((text) => el("th", "", text)))),
        el("tbody", "", this.rows.map((row) => row.node)))));
  }

  static address(check) {
    return check ? `#${new URLSearchParams({check})}` : "#";
  }

  row({name, cells}, runs, checks) {
    const link = (i, ...children) => set(el("a", "", children), {href: `#${i + 1}`});
    const verdict = (i, column) => {
      const s = this.report.scenarios[i];
      const cell = el("td", "verdict", s ? link(i, word(s.verdict, s.word)) : el("span", "dim", "not run"));
      if (this.report.columns) cell.dataset.platform = this.report.columns[column].join(", ");
      return cell;
    };
    const chip = ({check, tone, fresh}) => set(el("a", `chip tone-${tone}`, check, fresh && el("b", "", " new")), {href: Index.address(check)});
    const caveats = new Set(runs.map((s) => s.error?.split("\n")[0] || s.caveats || s.reasons?.[0]).filter(Boolean));
    return el("tr", "", el("th", "", cells.length === 1 ? link(cells[0], name) : name), cells.map(verdict),
      el("td", "checks", [...checks.values()].map(chip)), el("td", "dim caveats", [...caveats].join("; ")));
  }

  // filter leaves the topics and scenarios that have a check, or all if no scenario has it.
  filter(asked) {
    const check = this.rows.some((row) => row.checks.has(asked)) ? asked : "";
    if (check === this.check) return;
    this.check = this.picker.value = check;
    for (const row of this.rows) row.node.hidden = check !== "" && !row.checks.has(check);
    this.count.textContent = `${this.rows.filter((row) => !row.node.hidden).length} of ${this.rows.length} scenarios`;
    const topics = this.report.topics.filter((t) => !check || t.checks?.includes(check));
    this.topics.replaceChildren(topicList(this.report, topics, check !== ""));
    this.topics.hidden = topics.length === 0;
    scrollTo(0, 0);
  }
}
