// scenarioPage returns the nodes that show one scenario: its verdict, its findings and its timeline.
function scenarioPage(scenario) {
  const groups = scenario.groups ?? [];
  // The timeline opens on the lifecycle of the first finding that asks for action.
  const firstPosition = groups.find((group) => !group.informational)?.findings[0].position;
  const timeline = scenario.lifecycles && new Timeline(scenario.lifecycles, firstPosition?.lifecycle ?? 0);
  const cards = groups.map((group) => groupCard(group, timeline));
  if (scenario.unchecked) cards.push(uncheckedCard(scenario.unchecked));

  const nodes = [scenarioIntro(scenario)];
  if (cards.length > 0) nodes.push(element("div", "findings", cards));
  if (timeline) nodes.push(timeline.node);
  return nodes;
}

function scenarioIntro(scenario) {
  const ran = scenario.seconds > 0;
  const lacksRecording = ran && !scenario.lifecycles && scenario.verdict !== "skipped";
  const heading = element("h2", "",
    colouredWord(scenario.verdict, scenario.headline),
    element("span", "", scenario.name),
    element("span", "dim", scenario.platform, ran && `, ${scenario.seconds.toFixed(1)}s`));
  return element("div", "intro",
    heading,
    scenario.description && element("p", "dim", scenario.description),
    scenario.error && element("pre", "", scenario.error),
    scenario.reasons?.map((reason) => element("p", "", reason)),
    lacksRecording && element("p", "dim", "There is no timeline: this report was made without the scenario's recording."));
}

// groupColour returns the severity in whose colour a group of findings is shown.
function groupColour(group) {
  return group.informational ? "note" : group.severity;
}

// groupCard shows a group of findings, which is one fault in one or more objects.
function groupCard(group, timeline) {
  const colour = groupColour(group);
  const heading = element("h3", "",
    colouredWord(colour, group.severity), " ", group.check, " ", element("span", "dim", group.subject, " ", group.qualifiers));
  const collapsible = group.findings.length > 1 || group.informational;
  const body = collapsible ? collapsibleFindings(group, timeline) : findingDetails(group.findings[0], timeline);
  const className = `card finding colour-${colour} ${group.consequence ? "consequence" : ""}`;
  return element("article", className, heading, element("p", "", group.message), body);
}

function collapsibleFindings(group, timeline) {
  const sections = group.findings.map((finding, i) => {
    const section = element("details", "", element("summary", "", finding.object), findingDetails(finding, timeline));
    return withProps(section, {open: i === 0 && !group.informational});
  });
  return element("div", "members", sections);
}

// findingDetails shows a finding's evidence and fix, with links into the timeline.
function findingDetails(finding, timeline) {
  const diffClass = (line) => ({"+ ": "added", "- ": "removed"})[line.slice(0, 2)];
  return element("div", "proof",
    finding.evidence && element("pre", "dim", finding.evidence.map((line) => element("span", "", line))),
    finding.advice && element("p", "", element("b", "", "Fix: "), finding.advice),
    finding.diff && element("pre", "", finding.diff.map((line) => element("span", diffClass(line), line))),
    finding.position && timelineLinks(finding.position, timeline));
}

function timelineLinks(position, timeline) {
  const link = (className, text, onclick) => withProps(element("button", `link ${className}`, text), {onclick});
  return element("div", "links",
    link("to-timeline", "Show on the timeline", () => timeline.showRow(position)),
    position.logRow !== NO_ROW && link("to-log", "Show in the log", () => timeline.showLogLine(position)));
}

// uncheckedCard lists what the run could not see. A long list starts collapsed.
function uncheckedCard(lines) {
  const maxOpenLines = 5;
  const card = element("details", "card unchecked",
    element("summary", "", `${lines.length} unchecked`),
    element("ul", "", lines.map((line) => element("li", "", line))));
  return withProps(card, {open: lines.length <= maxOpenLines});
}

