// scenarioHash returns the address of the scenario at an index of report.scenarios. Addresses count from 1.
function scenarioHash(index) {
  return `#${index + 1}`;
}

// indexHash returns the address of the index page, filtered by a check unless that is "".
function indexHash(check) {
  return check ? `#${new URLSearchParams({check})}` : "#";
}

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
    element("span", "found", `${topic.count} found`),
    element("span", "fixable", topic.fixable && `fixable: ${topic.fixable}`),
    element("span", "dim names", namesThatFit(scenarioNames)));
  const entries = topic.entries.map((entry) => topicEntry(report, entry));
  return element("details", "topic", summary, element("p", "", topic.description), element("ul", "", entries));
}

function topicEntry(report, {name, scenario, objects}) {
  const onlyInBaseline = scenario < 0;
  if (onlyInBaseline) return element("li", "", name, element("span", "dim", ` (${objects.join(", ")})`));
  const platform = report.columns && element("span", "dim", ` (${report.scenarios[scenario].platform})`);
  return element("li", "", withProps(element("a", "link", name, platform), {href: scenarioHash(scenario)}));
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
  return withProps(chip, {href: indexHash(check)});
}

// IndexPage is the first page of a report of several scenarios. It shows the topics, and then the scenarios, worst first.
class IndexPage {
  constructor(report) {
    this.report = report;
    // A report of one platform has no grid, so each scenario gets a row with one cell.
    const gridRows = report.rows ?? report.scenarios.map(({name}, i) => ({name, cells: [i]}));
    this.rows = gridRows.map((gridRow) => this.createRow(gridRow)).sort((a, b) => a.rank - b.rank);
    this.checkMenu = this.createCheckMenu();
    this.rowCount = element("span", "dim count");
    this.topics = element("div");
    const filterBar = element("div", "filter", this.checkMenu, this.rowCount);
    this.node = element("div", "index", filterBar, this.topics, element("nav", "card", this.createTable()));
  }

  createCheckMenu() {
    const checks = [...new Set(this.rows.flatMap((row) => [...row.checks.keys()]))].sort();
    const options = checks.map((check) => option(check, `${check} (${this.rowsWith(check).length})`));
    return withProps(element("select", "control", option("", "Every check"), options), {
      ariaLabel: "Filter by check",
      onchange: () => {
        location.hash = indexHash(this.checkMenu.value);
      },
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
    const caveats = new Set(runs.map((run) => run.error?.split("\n")[0] || run.caveats || run.reasons?.[0]).filter(Boolean));
    const node = element("tr", "",
      element("th", "", cells.length === 1 ? scenarioLink(cells[0], name) : name),
      cells.map((scenarioIndex, column) => this.createVerdictCell(scenarioIndex, column)),
      element("td", "checks", [...checks.values()].map(checkChip)),
      element("td", "dim caveats", [...caveats].join("; ")));
    const rank = Math.min(...runs.map((run) => worstFirst.indexOf(run.verdict)));
    return {node, checks, rank};
  }

  createVerdictCell(scenarioIndex, column) {
    const run = this.report.scenarios[scenarioIndex];
    const content = run ? scenarioLink(scenarioIndex, colouredWord(run.verdict, run.outcome)) : element("span", "dim", "not run");
    const cell = element("td", "verdict", content);
    // On a narrow screen the table has no heading, so the style sheet shows the platform in each cell.
    if (this.report.columns) cell.dataset.platform = this.report.columns[column].join(", ");
    return cell;
  }

  rowsWith(check) {
    return this.rows.filter((row) => row.checks.has(check));
  }

  // filterBy shows only the topics and scenarios that have a check. If no scenario has that check, it shows all.
  filterBy(requestedCheck) {
    const check = this.rowsWith(requestedCheck).length > 0 ? requestedCheck : "";
    if (check === this.currentCheck) return;
    this.currentCheck = check;
    this.checkMenu.value = check;
    const isFiltered = check !== "";
    for (const row of this.rows) {
      row.node.hidden = isFiltered && !row.checks.has(check);
    }
    this.rowCount.textContent = `${this.rows.filter((row) => !row.node.hidden).length} of ${this.rows.length} scenarios`;
    const topics = this.report.topics.filter((topic) => !isFiltered || topic.checks?.includes(check));
    this.topics.replaceChildren(topicList(this.report, topics, isFiltered));
    this.topics.hidden = topics.length === 0;
    scrollTo(0, 0);
  }
}

function scenarioLink(scenarioIndex, content) {
  return withProps(element("a", "", content), {href: scenarioHash(scenarioIndex)});
}

