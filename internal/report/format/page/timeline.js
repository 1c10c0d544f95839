// formatTime returns a time since the start of a lifecycle, such as "+4.30s".
function formatTime(seconds) {
  return `+${seconds.toFixed(2)}s`;
}

// NO_ROW takes the place of a row's index where there is no row.
const NO_ROW = -1;

// Timeline draws one of a scenario's lifecycles at a time. The Go package timeline describes its data.
class Timeline {
  constructor({name, lifecycles}, initialLifecycle) {
    this.lifecycles = lifecycles;
    this.storageKey = `timeline of ${name} in ${location.pathname}`;
    this.sheet = element("div", "sheet");
    this.node = element("section", "card timeline", this.createToolbar(), element("div", "scroll", this.sheet), timelineLegend());
    this.openLifecycle(initialLifecycle);
  }

  createToolbar() {
    const redraw = () => {
      this.rememberFilters();
      this.draw();
    };
    const title = ({probe, values}) => (probe ? `Probe ${probe}` : "Install and uninstall") + (values ? ` with ${values}` : "");
    const options = this.lifecycles.map((lifecycle, i) => option(i, title(lifecycle)));
    this.lifecycleMenu = withProps(element("select", "control", options), {
      hidden: this.lifecycles.length < 2,
      ariaLabel: "Lifecycle",
      onchange: () => this.openLifecycle(Number(this.lifecycleMenu.value)),
    });
    this.searchBox = withProps(element("input", "control"), {
      type: "search",
      placeholder: "Filter objects",
      ariaLabel: "Filter objects",
      oninput: redraw,
    });
    this.onlyTroubleBox = withProps(element("input", "troubled"), {type: "checkbox", onchange: redraw});
    this.showSetUpBox = withProps(element("input", "set-up"), {type: "checkbox", onchange: redraw});
    this.restoreFilters();
    this.resetZoomButton = withProps(element("button", "control reset", "Whole run"), {
      onclick: () => this.zoom(0, this.lifecycle.seconds),
    });
    this.rowCount = element("span", "dim count");
    return element("div", "tools",
      this.lifecycleMenu,
      this.searchBox,
      element("label", "", this.onlyTroubleBox, " Only trouble"),
      element("label", "", this.showSetUpBox, " Set-up objects"),
      this.resetZoomButton,
      this.rowCount);
  }

  rememberFilters() {
    const filters = {search: this.searchBox.value, onlyTrouble: this.onlyTroubleBox.checked, setUp: this.showSetUpBox.checked};
    remember("sessionStorage", this.storageKey, filters);
  }

  restoreFilters() {
    const {search = "", onlyTrouble = false, setUp = false} = recall("sessionStorage", this.storageKey) ?? {};
    this.searchBox.value = search;
    this.onlyTroubleBox.checked = onlyTrouble;
    this.showSetUpBox.checked = setUp;
  }

  // openLifecycle shows the whole of the lifecycle at an index, with no row selected.
  openLifecycle(index) {
    this.lifecycleMenu.value = index;
    this.lifecycle = {phases: [], rows: [], ...this.lifecycles[index]};
    this.selectedRow = NO_ROW;
    this.expandedRow = NO_ROW;
    // cursorTime is the time of the vertical line that points at a finding. At 0 there is no line.
    this.cursorTime = 0;
    this.zoom(0, this.lifecycle.seconds);
  }

  // zoom shows the period between two times.
  zoom(from, to) {
    const minSeconds = 0.01;
    this.from = from;
    this.to = Math.max(to, from + minSeconds);
    this.resetZoomButton.hidden = from <= 0 && to >= this.lifecycle.seconds;
    this.draw();
  }

  // showRow scrolls to the row and the time of a finding's position.
  showRow(position) {
    this.reveal(position, position.row, NO_ROW);
  }

  // showLogLine opens the log that a finding cites, and scrolls to the cited line.
  showLogLine(position) {
    this.reveal(position, position.logRow, position.logRow);
    const log = this.sheet.querySelector(`pre[data-container="${position.container}"]`);
    log?.scrollIntoView({block: "nearest"});
    const line = log?.querySelector(`[data-number="${position.line}"]`);
    if (line) {
      line.classList.add("chosen");
      log.scrollTop = line.offsetTop - log.clientHeight / 2;
    }
  }

  reveal(position, selectedRow, expandedRow) {
    this.searchBox.value = "";
    this.rememberFilters();
    this.openLifecycle(position.lifecycle);
    this.selectedRow = selectedRow;
    this.expandedRow = expandedRow;
    this.cursorTime = position.seconds;
    this.draw();
    this.node.scrollIntoView({block: "nearest"});
    this.sheet.querySelector(".row.chosen")?.scrollIntoView({block: "nearest"});
  }

  // percentOf returns how far from the left edge a time is drawn, in percent of the width.
  percentOf(time) {
    return (time - this.from) / (this.to - this.from) * 100;
  }

  // placeAt positions a node at one time, and returns the node.
  placeAt(node, time) {
    node.style.left = `${this.percentOf(time)}%`;
    return node;
  }

  // placeOver stretches a node over a period, and returns the node.
  placeOver(node, {from, to}) {
    // The node is cut at the left edge, so that its label stays in view.
    const left = Math.max(this.percentOf(from), 0);
    node.style.left = `${left}%`;
    node.style.width = `${this.percentOf(to) - left}%`;
    node.hidden = to < this.from;
    return node;
  }

  // isVisible reports whether a row passes the toolbar's filters. The selected row always does.
  isVisible(row, index) {
    if (index === this.selectedRow) return true;
    const hasTrouble = row.severity || row.marks || row.withoutServiceAccount;
    const isHiddenSetUp = row.section === "Set-up" && !this.showSetUpBox.checked;
    if (!hasTrouble && (this.onlyTroubleBox.checked || isHiddenSetUp)) return false;
    return objectName(row).toLowerCase().includes(this.searchBox.value.trim().toLowerCase());
  }

  draw() {
    const bands = this.lifecycle.phases.map((phase) => this.placeOver(element("div", "band"), phase));
    const cursor = this.cursorTime && this.placeAt(element("div", "cursor"), this.cursorTime);
    const nodes = [this.drawAxis(), element("div", "bands", bands, cursor)];
    let section;
    let visibleRows = 0;
    for (const [index, row] of this.lifecycle.rows.entries()) {
      if (!this.isVisible(row, index)) continue;
      if (row.section !== section) {
        section = row.section;
        nodes.push(element("div", "section", section));
      }
      nodes.push(this.drawRow(row, index));
      if (index === this.expandedRow) nodes.push(rowDetails(row, this.lifecycle.rows));
      visibleRows++;
    }
    this.rowCount.textContent = `${visibleRows} of ${this.lifecycle.rows.length} objects`;
    this.sheet.replaceChildren(...nodes);
  }

  drawAxis() {
    const track = element("div", "track", this.lifecycle.phases.map((phase) => this.drawPhase(phase)), this.drawTicks());
    track.onpointerdown = (event) => this.startDrag(track, event);
    return element("div", "axis", track);
  }

  drawPhase(phase) {
    const button = element("button", phase.error ? "phase failed" : "phase", phase.name);
    return withProps(this.placeOver(button, phase), {
      title: `${phase.name}, ${formatTime(phase.from)} to ${formatTime(phase.to)}\n${phase.error ?? ""}`.trim(),
      onclick: () => this.zoom(phase.from, phase.to),
    });
  }

  // drawTicks returns at most ten ticks, whose distance is 1, 2 or 5 times a power of ten.
  drawTicks() {
    const minStep = (this.to - this.from) / 10;
    const powerOfTen = 10 ** Math.floor(Math.log10(minStep));
    const step = powerOfTen * [1, 2, 5, 10].find((factor) => factor * powerOfTen >= minStep);
    // A tick too close to the right edge would have no room for its label.
    const end = this.to - step / 3;
    const ticks = [];
    for (let n = Math.ceil(this.from / step); n * step < end; n++) {
      const time = n * step;
      ticks.push(this.placeAt(element("span", "tick", `${Number(time.toFixed(3))}s`), time));
    }
    return ticks;
  }

  // startDrag follows the pointer after it was pressed on the axis, and zooms to the period that it was dragged over.
  startDrag(track, downEvent) {
    const minDragPixels = 5;
    const box = track.getBoundingClientRect();
    const timeAt = (event) => {
      const fraction = Math.min(Math.max((event.clientX - box.left) / box.width, 0), 1);
      return this.from + fraction * (this.to - this.from);
    };
    const periodUntil = (event) => {
      const times = [timeAt(downEvent), timeAt(event)];
      return {from: Math.min(...times), to: Math.max(...times)};
    };
    const selection = element("div", "brush");
    const listeners = new AbortController();
    const onMove = (event) => track.append(this.placeOver(selection, periodUntil(event)));
    const onRelease = (event) => {
      listeners.abort();
      selection.remove();
      if (Math.abs(event.clientX - downEvent.clientX) > minDragPixels) {
        const {from, to} = periodUntil(event);
        this.zoom(from, to);
      }
    };
    addEventListener("pointermove", onMove, {signal: listeners.signal});
    addEventListener("pointerup", onRelease, {signal: listeners.signal});
  }

  drawRow(row, index) {
    const node = element("div", "row", this.drawRowName(row, index), this.drawRowTrack(row));
    if (row.severity) node.className += ` found colour-${row.severity}`;
    node.classList.toggle("chosen", index === this.selectedRow);
    node.onclick = () => this.toggleDetails(index);
    return node;
  }

  drawRowName(row, index) {
    const maxNameLength = 36;
    const maxIndentDepth = 6;
    // Most names start with the release's name, so a long name is shortened at its start.
    const release = this.lifecycle.release;
    const shorten = row.kind.length + row.name.length > maxNameLength && row.name.startsWith(`${release}-`);
    const label = shorten ? `…${row.name.slice(release.length)}` : row.name;
    const button = withProps(element("button", "name", element("span", "dim", `${row.kind}/`), element("wbr"), label), {
      title: objectName(row),
      ariaExpanded: String(index === this.expandedRow),
    });
    const logs = row.logRows?.flatMap((logRow) => this.lifecycle.rows[logRow].logs) ?? [];
    button.classList.toggle("has-log", logs.some((log) => log.lines));
    button.style.setProperty("--depth", Math.min(row.depth ?? 0, maxIndentDepth));
    return button;
  }

  drawRowTrack(row) {
    const bar = (className, span, title, text) => {
      const node = this.placeOver(element("div", `bar ${className}`, text), span);
      return withProps(node, {title});
    };
    const noServiceAccountBar = (span) =>
      bar("no-serviceaccount", span, "The pod is alive and its ServiceAccount is not.", "no ServiceAccount");
    const markNode = ({kind, at, text}) => {
      const node = this.placeAt(element("div", `mark ${kind}`), at);
      return withProps(node, {title: `${formatTime(at)} ${text}`});
    };
    const sectionClass = {Hooks: "hooks", Release: "release"}[row.section] ?? "";
    const facts = row.facts?.join("\n");
    return element("div", "track",
      // Only the row of marks without an object has no facts, and it has no life to draw.
      row.facts && bar(`life ${sectionClass} ${row.survived ? "survived" : ""}`, row.life, facts),
      row.terminating && bar("terminating", row.terminating, facts),
      row.withoutServiceAccount?.map(noServiceAccountBar),
      row.marks?.map(markNode));
  }

  toggleDetails(index) {
    this.selectedRow = index;
    this.expandedRow = this.expandedRow === index ? NO_ROW : index;
    this.draw();
    // Drawing replaced the button that had the keyboard's focus.
    this.sheet.querySelector(".row.chosen .name").focus({preventScroll: true});
    this.sheet.querySelector(".details")?.scrollIntoView({block: "nearest"});
    this.sheet.querySelectorAll(".details pre[data-container]").forEach(scrollToLastError);
  }
}

function objectName(row) {
  return `${row.kind}/${row.name}`;
}

function timelineLegend() {
  const entry = (className, text) => element("span", "", element("span", className), text);
  return element("div", "legend",
    entry("bar survived", "still there"),
    entry("bar terminating", "terminating"),
    entry("mark denial", "denied request"),
    entry("mark log", "log error or failed exit"),
    entry("mark warning", "warning event"),
    element("span", "", "Click a row for its history and, where it says “log”, its log. Click a phase or drag along the axis to zoom."));
}

// rowDetails shows the facts, the marks and the logs of a row that was clicked. A Job or a workload shows its pods' logs.
function rowDetails(row, rows) {
  const namespace = row.namespace && ` in ${row.namespace}`;
  return element("div", "details",
    element("p", "", element("b", "", objectName(row)), namespace, ". ", row.facts?.join(" ")),
    row.marks && element("pre", "", row.marks.map((mark) => timedLine("", mark))),
    row.logRows?.flatMap((index) => rows[index].logs.map((log) => containerLog(rows[index], log))));
}

function containerLog(pod, log) {
  const lines = (log.lines ?? []).map(logLine);
  const block = withProps(element("pre", "", lines), {hidden: lines.length === 0});
  block.dataset.container = log.container;
  return [element("p", "dim", `${objectName(pod)}, container ${log.title}`), block];
}

function scrollToLastError(log) {
  const line = [...log.querySelectorAll(".error")].at(-1);
  if (line) log.scrollTop = line.offsetTop - log.clientHeight / 2;
}

function logLine(line) {
  // A line without a number is a remark about what is left out.
  if (!line.number) return timedLine("dim", line);
  const node = timedLine(line.error ? "error" : "", line);
  node.dataset.number = line.number;
  return node;
}

function timedLine(className, {at, text}) {
  return element("span", `line ${className}`, element("span", "", at && formatTime(at)), element("span", "", text));
}

