// report is the Go type htmlData. Its JSON leaves out empty lists, so they get defaults here.
const report = {warnings: [], totals: [], topics: [], scenarios: [], ...JSON.parse(document.getElementById("data").textContent)};

// indexPage is null unless the report has several scenarios.
const indexPage = report.scenarios.length > 1 ? new IndexPage(report) : null;

// lastVisit remembers how the reader left the index page: its scroll position, the focused link, and the run that was opened.
const lastVisit = {scrollY: 0, focused: null, run: null};

const main = element("main");

function toggleTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  remember("localStorage", "theme", root.dataset.theme);
}

function restoreTheme() {
  const theme = recall("localStorage", "theme");
  if (theme) document.documentElement.dataset.theme = theme;
}

function pageHeader() {
  const themeButton = withProps(element("button", "control theme", "Light / dark"), {onclick: toggleTheme});
  return element("header", "", element("h1", "", "lifecycle"), colouredWord(report.verdict, report.tally), themeButton);
}

function showScenario(run, findingID) {
  const page = new ScenarioPage(run);
  const above = [];
  if (indexPage) {
    if (main.contains(indexPage.node)) Object.assign(lastVisit, {scrollY, focused: document.activeElement});
    lastVisit.run = run;
    above.push(withProps(element("a", "link back", "← All scenarios"), {href: indexPage.lastHash()}));
  } else if (report.topics.length > 0) {
    // A single scenario has topics only for the findings of a baseline that it no longer has.
    above.push(topicList(report, report.topics, true));
  }
  main.replaceChildren(...above, ...page.nodes);
  scrollTo(0, 0);
  page.focusOn(findingID);
}

function showIndex(address) {
  const returning = !main.contains(indexPage.node);
  indexPage.filterBy(address);
  if (main.firstChild !== indexPage.node) main.replaceChildren(indexPage.node);
  if (address.scenario) main.prepend(element("p", "remark", `This report has no scenario named ${address.scenario}.`));
  if (returning && lastVisit.run) {
    const link = indexPage.node.contains(lastVisit.focused) ? lastVisit.focused : indexPage.linkTo(lastVisit.run);
    scrollTo(0, lastVisit.scrollY);
    link.focus();
  }
}

// showCurrentAddress shows the scenario that the address names, or else the index page.
function showCurrentAddress() {
  const address = currentAddress();
  const run = indexPage ? runAt(address) : report.scenarios[0];
  if (run) {
    showScenario(run, address.finding);
  } else if (indexPage) {
    showIndex(address);
  }
}

// The page scrolls to the finding of its address itself, also after a reload.
history.scrollRestoration = "manual";
restoreTheme();
document.body.append(pageHeader(), ...report.warnings.map((text) => element("p", "remark", text)));
if (report.totals.length > 0) document.body.append(element("p", "totals", report.totals.join(" ")));
document.body.append(main);
addEventListener("hashchange", showCurrentAddress);
showCurrentAddress();
