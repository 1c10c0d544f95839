// topicList shows a row for each topic. A topic is one fault, or one reason for a verdict, with the scenarios that have it.
function topicList(report, topics, openAll) {
  const maxOpenUrgentTopics = 3;
  const openUrgent = topics.filter((topic) => topic.urgent).length <= maxOpenUrgentTopics;
  const rows = topics.map((topic) => {
    const open = openAll || topic.expanded || (topic.urgent && openUrgent);
    return withProps(topicRow(report, topic), {open});
  });
  return element("section", "card topics", rows);
}

function topicRow(report, topic) {
  const scenarioNames = [...new Set(topic.entries.map((entry) => entry.name))];
  const summary = element("summary", "",
    colouredWord(topic.colour, topic.label),
    element("b", "title", topic.title),
    element("span", "found", topic.count ? count(topic.count, "finding") : count(scenarioNames.length, "scenario")),
    element("span", "fixable", topic.fixable && `auto-fix: ${topic.fixable}`),
    element("span", "dim names", namesThatFit(scenarioNames)));
  const entries = topic.entries.map((entry) => topicEntry(report, entry));
  return element("details", "topic", summary, element("p", "", topic.description), element("ul", "", entries));
}

function topicEntry(report, {name, scenario, objects}) {
  const onlyInBaseline = scenario < 0;
  if (onlyInBaseline) return element("li", "", name, element("span", "dim", ` (${objects.join(", ")})`));
  const platform = report.columns && element("span", "dim", ` (${report.scenarios[scenario].platform})`);
  return element("li", "", withProps(element("a", "link", name, platform), {href: scenarioHash(report.scenarios[scenario])}));
}

// namesThatFit lists the first name and as many more as fit a row, and counts the rest, as in "a, b +5".
function namesThatFit(names) {
  const maxLength = 70;
  let shown = 1;
  while (shown < names.length && names.slice(0, shown + 1).join(", ").length <= maxLength) shown++;
  const rest = names.length > shown ? ` +${names.length - shown}` : "";
  return names.slice(0, shown).join(", ") + rest;
}

// checksOf returns a map with an entry for each check that found something in some runs, the most severe first.
// An entry has the colour of the check's most severe finding, and says whether any of its findings is new.
function checksOf(runs) {
  const rank = (group) => ["error", "warning", "note"].indexOf(groupColour(group));
  const groups = runs.flatMap((run) => run.groups ?? []).sort((a, b) => rank(a) - rank(b));
  const checks = new Map();
  for (const group of groups) {
    if (!checks.has(group.check)) checks.set(group.check, {check: group.check, colour: groupColour(group), isNew: false});
    if (group.new) checks.get(group.check).isNew = true;
  }
  return checks;
}

// checkChip shows a check as a link that filters the index page.
function checkChip({check, colour, isNew}) {
  const chip = element("a", `chip colour-${colour}`, check, isNew && element("b", "", " new"));
  return withProps(chip, {href: hashOf({check})});
}

// IndexPage is the first page of a report of several scenarios. It shows the topics, and then the scenarios, worst first.
class IndexPage {
  constructor(report) {
    this.report = report;
    // A report of one platform has no grid, so each scenario gets a row with one cell.
    const gridRows = report.rows ?? report.scenarios.map(({name}, i) => ({name, cells: [i]}));
    this.rows = gridRows.map((gridRow) => this.createRow(gridRow)).sort((a, b) => a.rank - b.rank);
    this.filters = {
      check: this.createMenu("check", "Every check", (row) => [...row.checks.keys()]),
      verdict: this.createMenu("verdict", "Every verdict", (row) => row.outcomes),
      name: withProps(element("input", "control"), {
        type: "search",
        placeholder: "Search by name",
        ariaLabel: "Search by name",
        oninput: () => this.applyFilters(),
      }),
    };
    this.rowCount = element("span", "dim count");
    this.topics = element("div");
    const filterBar = element("div", "filter", Object.values(this.filters), this.rowCount);
    this.node = element("div", "index", filterBar, this.topics, element("nav", "card", this.createTable()));
  }

  // createMenu returns a filter that offers each value that valuesOf gives for some row, with the number of such rows.
  createMenu(subject, everyText, valuesOf) {
    const all = this.rows.flatMap(valuesOf);
    const label = (value) => `${value} (${count(all.filter((other) => other === value).length, "scenario")})`;
    const options = [...new Set(all)].sort().map((value) => option(value, label(value)));
    return withProps(element("select", `control by-${subject}`, option("", everyText), options), {
      ariaLabel: `Filter by ${subject}`,
      onchange: () => this.applyFilters(),
    });
  }

  createTable() {
    const verdictHeadings = this.report.columns?.map((labels) => labels.join("\n")) ?? ["Verdict"];
    const headings = ["Scenario", ...verdictHeadings, "Checks", "Caveats"].map((text) => element("th", "", text));
    return element("table", "",
      element("thead", "", element("tr", "", headings)),
      element("tbody", "", this.rows.map((row) => row.node)));
  }

  // createRow returns the table row of a scenario, with its checks and the rank of its worst verdict.
  // Each of the cells is an index into report.scenarios, or -1 if the scenario did not run on that platform.
  createRow({name, cells}) {
    const worstFirst = ["fail", "inconclusive", "pass", "skipped"];
    const runs = cells.filter((i) => i >= 0).map((i) => this.report.scenarios[i]);
    const checks = checksOf(runs);
    const outcomes = [...new Set(runs.map((run) => run.outcome))];
    const caveats = new Set(runs.map((run) => run.error?.split("\n")[0] || run.caveats || run.reasons?.[0]).filter(Boolean));
    const node = element("tr", "",
      element("th", "", cells.length === 1 ? scenarioLink(runs[0], name) : name),
      cells.map((scenarioIndex, column) => this.createVerdictCell(scenarioIndex, column)),
      element("td", "checks", [...checks.values()].map(checkChip)),
      element("td", "dim caveats", [...caveats].join("; ")));
    const rank = Math.min(...runs.map((run) => worstFirst.indexOf(run.verdict)));
    return {name, node, checks, outcomes, rank};
  }

  createVerdictCell(scenarioIndex, column) {
    const run = this.report.scenarios[scenarioIndex];
    const content = run ? scenarioLink(run, colouredWord(run.verdict, run.outcome)) : element("span", "dim", "not run");
    const cell = element("td", "verdict", content);
    // On a narrow screen the table has no heading, so the style sheet shows the platform in each cell.
    if (this.report.columns) cell.dataset.platform = this.report.columns[column].join(", ");
    return cell;
  }

  // linkTo returns the link to a run in the table.
  linkTo(run) {
    return [...this.node.querySelectorAll("nav a")].find((link) => link.getAttribute("href") === scenarioHash(run));
  }

  // lastHash returns the address of the index page with the filters that it last had, even before a reload.
  lastHash() {
    return recall("sessionStorage", `index of ${location.pathname}`) ?? this.hash ?? "#";
  }

  // filterBy sets the filters to those of an address. A menu ignores a value that it does not offer.
  filterBy(address) {
    for (const [key, control] of Object.entries(this.filters)) {
      control.value = address[key] ?? "";
      if (control.selectedIndex < 0) control.value = "";
    }
    this.applyFilters();
  }

  // applyFilters shows only the scenarios and the topics that pass the filters, and puts the filters into the address.
  applyFilters() {
    const [check, verdict, name] = [this.filters.check.value, this.filters.verdict.value, this.filters.name.value.trim()];
    const hash = hashOf({check, verdict, name});
    replaceAddress(hash);
    if (hash === this.hash) return;
    this.hash = hash;
    remember("sessionStorage", `index of ${location.pathname}`, hash);
    for (const row of this.rows) {
      const hasName = row.name.toLowerCase().includes(name.toLowerCase());
      row.node.hidden = !(hasName && (!check || row.checks.has(check)) && (!verdict || row.outcomes.includes(verdict)));
    }
    const shown = new Set(this.rows.filter((row) => !row.node.hidden).map((row) => row.name));
    this.rowCount.textContent = `${shown.size} of ${this.rows.length} scenarios`;
    // A topic's counts are those of the whole report, so topics make way for the scenarios that a reader picks out.
    const topics = verdict || name ? [] : this.report.topics.filter((topic) => !check || topic.checks?.includes(check));
    this.topics.replaceChildren(topicList(this.report, topics, check !== ""));
    this.topics.hidden = topics.length === 0;
    scrollTo(0, 0);
  }
}

function scenarioLink(run, content) {
  return withProps(element("a", "", content), {href: scenarioHash(run)});
}

