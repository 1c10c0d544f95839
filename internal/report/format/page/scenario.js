// ScenarioPage shows one run of a scenario: its verdict, its findings and its timeline.
class ScenarioPage {
  constructor(run) {
    this.run = run;
    // shownFindings has, by ID, each finding with the node that shows it.
    this.shownFindings = new Map();
    const groups = run.groups ?? [];
    // The timeline opens on the lifecycle of the first finding that asks for action.
    const firstPosition = groups.find((group) => !group.informational)?.findings[0].position;
    this.timeline = run.lifecycles && new Timeline(run, firstPosition?.lifecycle ?? 0);
    const cards = groups.map((group) => this.groupCard(group));
    if (run.unchecked) cards.push(uncheckedCard(run.unchecked));

    this.intro = scenarioIntro(run);
    this.nodes = [this.intro];
    if (cards.length > 0) this.nodes.push(element("div", "findings", cards));
    if (this.timeline) this.nodes.push(this.timeline.node);
  }

  // focusOn unfolds and marks the finding that has an ID, and scrolls to it. Without one, the page's heading gets the focus.
  focusOn(id) {
    const shown = this.shownFindings.get(id);
    if (!shown) {
      if (id) this.intro.append(element("p", "remark", `This run does not have the finding ${id}.`));
      withProps(this.intro, {tabIndex: -1}).focus({preventScroll: true});
      return;
    }
    if (shown.finding.position) this.timeline.openLifecycle(shown.finding.position.lifecycle);
    this.mark(id);
    withProps(shown.node, {open: true, tabIndex: -1}).focus({preventScroll: true});
    shown.node.scrollIntoView({block: "center"});
  }

  // mark highlights one finding, and makes the page's address that of the finding.
  mark(id) {
    for (const [otherID, {node}] of this.shownFindings) {
      node.classList.toggle("marked", otherID === id);
    }
    replaceAddress(scenarioHash(this.run, id));
  }

  // groupCard shows a group of findings, which is one fault in one or more objects.
  groupCard(group) {
    const colour = groupColour(group);
    const heading = element("h3", "",
      colouredWord(colour, group.severity), " ", group.check, " ", element("span", "dim", group.subject, " ", group.qualifiers));
    const className = `card finding colour-${colour} ${group.consequence ? "consequence" : ""}`;
    const card = element("article", className, heading, element("p", "", group.message));
    const [first] = group.findings;
    if (group.findings.length > 1 || group.informational) {
      const sections = group.findings.map((finding) => this.foldedFinding(finding));
      sections[0].open = !group.informational;
      card.append(element("div", "members", sections));
    } else {
      card.append(this.findingDetails(first));
      this.shownFindings.set(first.id, {finding: first, node: card});
    }
    return card;
  }

  foldedFinding(finding) {
    const summary = element("summary", "", finding.object);
    const node = element("details", "", summary, this.findingDetails(finding));
    // The click comes before the browser unfolds the finding.
    summary.onclick = () => this.mark(node.open ? "" : finding.id);
    this.shownFindings.set(finding.id, {finding, node});
    return node;
  }

  // findingDetails shows a finding's evidence and fix, with its address and its links into the timeline.
  findingDetails(finding) {
    return element("div", "proof",
      finding.evidence && element("pre", "dim", finding.evidence.map((line) => element("span", "", line))),
      finding.advice && element("p", "", element("b", "", "Fix: "), finding.advice),
      finding.diff && diffBlock(finding.diff),
      element("div", "links", this.timelineLinks(finding), this.permalink(finding)));
  }

  timelineLinks({id, position}) {
    if (!position) return [];
    const link = (className, text, show) => withProps(element("button", `link ${className}`, text), {
      onclick: () => {
        this.mark(id);
        show();
      },
    });
    return [
      link("to-timeline", "Show on the timeline", () => this.timeline.showRow(position)),
      position.logRow !== NO_ROW && link("to-log", "Show in the log", () => this.timeline.showLogLine(position)),
    ];
  }

  permalink({id}) {
    return withProps(element("a", "link permalink", "Link to this finding"), {href: scenarioHash(this.run, id)});
  }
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
    scenario.coverage && element("p", "dim", scenario.coverage),
    scenario.next && element("p", "next", scenario.next),
    lacksRecording && element("p", "dim", "There is no timeline: this report was made without the scenario's recording."));
}

// groupColour returns the severity in whose colour a group of findings is shown.
function groupColour(group) {
  return group.informational ? "note" : group.severity;
}

// diffBlock shows a unified diff. Its lines are not wrapped and keep their line ends, so that a copy is the diff itself.
function diffBlock(lines) {
  const lineClass = (line) => /^(--- a\/|\+\+\+ b\/|@@)/.test(line) ? "dim" : {"+": "added", "-": "removed"}[line[0]];
  return element("pre", "diff", lines.map((line) => element("span", lineClass(line), `${line}\n`)));
}

// uncheckedCard lists what the run could not see. A long list starts collapsed.
function uncheckedCard(lines) {
  const maxOpenLines = 5;
  const card = element("details", "card unchecked",
    element("summary", "", `Unchecked: ${count(lines.length, "gap")}`),
    element("ul", "", lines.map((line) => element("li", "", line))));
  return withProps(card, {open: lines.length <= maxOpenLines});
}

