// report is the Go type htmlData. Its JSON leaves out empty lists, so they get defaults here.
const report = {warnings: [], totals: [], topics: [], scenarios: [], ...JSON.parse(document.getElementById("data").textContent)};

// indexPage is null unless the report has several scenarios.
const indexPage = report.scenarios.length > 1 ? new IndexPage(report) : null;

// indexState remembers the address and the scroll position of the index page while a scenario is shown.
const indexState = {hash: "#", scrollY: 0};

const main = element("main");

function toggleTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
}

function pageHeader() {
  const themeButton = withProps(element("button", "control theme", "Light / dark"), {onclick: toggleTheme});
  return element("header", "", element("h1", "", "lifecycle"), colouredWord(report.verdict, report.tally), themeButton);
}

function showScenario(scenario) {
  const nodes = scenarioPage(scenario);
  if (indexPage) {
    if (main.contains(indexPage.node)) indexState.scrollY = scrollY;
    nodes.unshift(withProps(element("a", "link back", "← All scenarios"), {href: indexState.hash}));
  } else if (report.topics.length > 0) {
    // A single scenario has topics only for the findings of a baseline that it no longer has.
    nodes.unshift(topicList(report, report.topics, true));
  }
  main.replaceChildren(...nodes);
  scrollTo(0, 0);
}

function showIndex() {
  indexState.hash = location.hash || "#";
  indexPage.filterBy(new URLSearchParams(location.hash.slice(1)).get("check") ?? "");
  if (!main.contains(indexPage.node)) {
    main.replaceChildren(indexPage.node);
    scrollTo(0, indexState.scrollY);
  }
}

// showCurrentAddress shows the scenario that the address names, or else the index page.
function showCurrentAddress() {
  const scenarioIndex = indexPage ? Number(location.hash.slice(1)) - 1 : 0;
  const scenario = report.scenarios[scenarioIndex];
  if (scenario) {
    showScenario(scenario);
  } else if (indexPage) {
    showIndex();
  }
}

document.body.append(pageHeader(), ...report.warnings.map((text) => element("p", "remark", text)));
if (report.totals.length > 0) document.body.append(element("p", "totals", report.totals.join(" ")));
document.body.append(main);
addEventListener("hashchange", showCurrentAddress);
showCurrentAddress();
