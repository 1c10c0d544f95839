"use strict";

// el makes an element. Strings become text nodes, which is the only way that data enters the page.
function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  for (const child of children.flat(2)) if (child) node.append(child);
  return node;
}

function set(node, properties) {
  return Object.assign(node, properties);
}

function stamp(seconds) {
  return `+${seconds.toFixed(2)}s`;
}

// Timeline draws one of a scenario's lifecycles at a time.
class Timeline {
  constructor(lifecycles, first) {
    this.lifecycles = lifecycles;
    const redraw = () => this.draw();
    const options = lifecycles.map((l, i) => set(el("option", "", l.probe ? `Probe ${l.probe}` : "Install and uninstall"), {value: i}));
    this.picker = set(el("select", "control", options), {
      hidden: lifecycles.length < 2, ariaLabel: "Lifecycle", onchange: () => this.open(Number(this.picker.value)),
    });
    this.filter = set(el("input", "control"), {type: "search", placeholder: "Filter objects", ariaLabel: "Filter objects", oninput: redraw});
    this.troubled = set(el("input", "troubled"), {type: "checkbox", onchange: redraw});
    this.setUp = set(el("input", "set-up"), {type: "checkbox", onchange: redraw});
    this.reset = set(el("button", "control reset", "Whole run"), {onclick: () => this.zoom(0, this.data.seconds)});
    this.count = el("span", "dim count");
    this.sheet = el("div", "sheet");
    const key = (className, text) => el("span", "", el("span", className), text);
    this.node = el("section", "card timeline",
      el("div", "tools", this.picker, this.filter, el("label", "", this.troubled, " Only trouble"),
        el("label", "", this.setUp, " Set-up objects"), this.reset, this.count),
      el("div", "scroll", this.sheet),
      el("div", "legend", key("bar survived", "still there"), key("bar terminating", "terminating"),
        key("mark denial", "denied request"), key("mark log", "log error or failed exit"), key("mark warning", "warning event"),
        el("span", "", "Click a row for its log. Click a phase or drag along the axis to zoom.")));
    this.open(first);
  }

  open(lifecycle) {
    this.picker.value = lifecycle;
    this.data = {phases: [], rows: [], ...this.lifecycles[lifecycle]};
    this.chosen = this.expanded = -1;
    this.cursor = 0;
    this.zoom(0, this.data.seconds);
  }

  zoom(from, to) {
    this.from = from;
    this.to = Math.max(to, from + 0.01);
    this.reset.hidden = from <= 0 && to >= this.data.seconds;
    this.draw();
  }

  // show leads to a finding's row and moment, and with inLog to its line.
  show(spot, inLog) {
    this.filter.value = "";
    this.open(spot.lifecycle);
    this.chosen = inLog ? spot.logRow : spot.row;
    this.expanded = inLog ? spot.logRow : -1;
    this.cursor = spot.seconds;
    this.draw();
    this.node.scrollIntoView({block: "nearest"});
    this.sheet.querySelector(".row.chosen")?.scrollIntoView({block: "nearest"});
    if (!inLog) return;
    const log = this.sheet.querySelector(`pre[data-container="${spot.container}"]`);
    const line = log?.querySelector(`[data-number="${spot.line}"]`);
    log?.scrollIntoView({block: "nearest"});
    if (line) {
      line.classList.add("chosen");
      log.scrollTop = line.offsetTop - log.clientHeight / 2;
    }
  }

  place(node, from, to) {
    const percent = (t) => (t - this.from) / (this.to - this.from) * 100;
    if (to === undefined) {
      node.style.left = `${percent(from)}%`;
    } else {
      // A span is cut at the left edge so that its label stays in view.
      const left = Math.max(percent(from), 0);
      node.style.left = `${left}%`;
      node.style.width = `${percent(to) - left}%`;
      node.hidden = to < this.from;
    }
    return node;
  }

  visible(row, i) {
    if (i === this.chosen) return true;
    const trouble = row.severity || row.marks || row.unaccounted;
    if (!trouble && (this.troubled.checked || (row.section === "Set-up" && !this.setUp.checked))) return false;
    return `${row.kind}/${row.name}`.toLowerCase().includes(this.filter.value.trim().toLowerCase());
  }

  draw() {
    const bands = this.data.phases.map((p) => this.place(el("div", "band"), p.from, p.to));
    const nodes = [this.axis(), el("div", "bands", bands, this.cursor && this.place(el("div", "cursor"), this.cursor))];
    let section, shown = 0;
    this.data.rows.forEach((row, i) => {
      if (!this.visible(row, i)) return;
      if (row.section !== section) nodes.push(el("div", "section", section = row.section));
      nodes.push(this.row(row, i));
      if (i === this.expanded) nodes.push(this.details(row));
      shown++;
    });
    this.count.textContent = `${shown} of ${this.data.rows.length} objects`;
    this.sheet.replaceChildren(...nodes);
  }

  axis() {
    const track = el("div", "track", this.data.phases.map((p) => set(
      this.place(el("button", p.error ? "phase failed" : "phase", p.name), p.from, p.to),
      {title: `${p.name}, ${stamp(p.from)} to ${stamp(p.to)}\n${p.error ?? ""}`.trim(), onclick: () => this.zoom(p.from, p.to)})));
    const rough = (this.to - this.from) / 10;
    const unit = 10 ** Math.floor(Math.log10(rough));
    const step = unit * [1, 2, 5, 10].find((n) => n * unit >= rough);
    for (let n = Math.ceil(this.from / step); n * step < this.to - step / 3; n++) {
      track.append(this.place(el("span", "tick", `${Number((n * step).toFixed(3))}s`), n * step));
    }
    track.onpointerdown = (down) => this.drag(track, down);
    return el("div", "axis", track);
  }

  drag(track, down) {
    const box = track.getBoundingClientRect();
    const time = (event) => this.from + Math.min(Math.max((event.clientX - box.left) / box.width, 0), 1) * (this.to - this.from);
    const range = (event) => [time(down), time(event)].sort((a, b) => a - b);
    const brush = el("div", "brush");
    const over = new AbortController();
    addEventListener("pointermove", (move) => track.append(this.place(brush, ...range(move))), {signal: over.signal});
    addEventListener("pointerup", (up) => {
      over.abort();
      brush.remove();
      if (Math.abs(up.clientX - down.clientX) > 5) this.zoom(...range(up));
    }, {signal: over.signal});
  }

  row(row, i) {
    const bar = (className, span, text) => this.place(el("div", `bar ${className}`, text), span.from, span.to);
    const colour = {Hooks: "hooks", Release: "release"}[row.section] ?? "";
    const track = el("div", "track",
      row.facts && set(bar(`life ${colour} ${row.survived ? "survived" : ""}`, row.life), {title: row.facts.join("\n")}),
      row.terminating && set(bar("terminating", row.terminating), {title: row.facts.join("\n")}),
      (row.unaccounted ?? []).map((span) => set(bar("unaccounted", span, "no ServiceAccount"), {title: "The pod is alive and its ServiceAccount is not."})),
      (row.marks ?? []).map((m) => set(this.place(el("div", `mark ${m.kind}`), m.at), {title: `${stamp(m.at)} ${m.text}`})));
    // Most names begin with the release's, and it is their end that tells them apart.
    const shorten = row.kind.length + row.name.length > 36 && row.name.startsWith(`${this.data.release}-`);
    const label = shorten ? `…${row.name.slice(this.data.release.length)}` : row.name;
    const name = set(el("button", "name", el("span", "dim", `${row.kind}/`), label),
      {title: `${row.kind}/${row.name}`, ariaExpanded: String(i === this.expanded)});
    name.style.setProperty("--depth", Math.min(row.depth ?? 0, 6));
    const node = el("div", "row", name, track);
    if (row.severity) node.className += ` found tone-${row.severity}`;
    node.classList.toggle("chosen", i === this.chosen);
    node.onclick = () => {
      this.chosen = i;
      this.expanded = this.expanded === i ? -1 : i;
      this.draw();
      this.sheet.querySelector(".row.chosen .name").focus({preventScroll: true});
      this.sheet.querySelector(".details")?.scrollIntoView({block: "nearest"});
    };
    return node;
  }

  details(row) {
    const line = (className, at, text) => el("span", `line ${className}`, el("span", "", at && stamp(at)), el("span", "", text));
    const logs = (row.logs ?? []).map((log) => {
      const lines = (log.lines ?? []).map((l) => {
        const node = line(l.error ? "error" : l.number ? "" : "dim", l.at, l.text);
        if (l.number) node.dataset.number = l.number;
        return node;
      });
      const pre = set(el("pre", "", lines), {hidden: lines.length === 0});
      pre.dataset.container = log.container;
      return [el("p", "dim", `Container ${log.title}`), pre];
    });
    return el("div", "details",
      el("p", "", el("b", "", `${row.kind}/${row.name}`), row.namespace && ` in ${row.namespace}`, ". ", (row.facts ?? []).join(" ")),
      row.marks && el("pre", "", row.marks.map((m) => line("", m.at, m.text))), logs);
  }
}
