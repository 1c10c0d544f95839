// An address is what follows the "#". It names a scenario and one of its findings, or else the filters of the index page.
// It holds names and no positions, so that it still works in the next night's report.

// currentAddress returns the parts of the address as an object, such as {scenario: "shop"}.
function currentAddress() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

// hashOf returns the address that has the given parts. It leaves out the empty ones.
function hashOf(parts) {
  const given = Object.entries(parts).filter(([, value]) => value);
  return `#${new URLSearchParams(given)}`.replaceAll("%2F", "/");
}

// scenarioHash returns the address of a run of a scenario or, with a finding's ID, of that finding.
function scenarioHash(run, finding) {
  return hashOf({scenario: run.name, platform: report.columns && run.platform, finding});
}

// replaceAddress changes the address without a new entry in the browser's history, and without redrawing the page.
function replaceAddress(hash) {
  history.replaceState(null, "", hash);
}

// runAt returns the run that an address names, or undefined. If its platform is gone, another run of the scenario serves.
function runAt({scenario, platform, finding}) {
  const runs = report.scenarios.filter((run) => run.name === scenario);
  const hasFinding = (run) => run.groups?.some((group) => group.findings.some(({id}) => id === finding));
  return runs.find((run) => run.platform === platform) ?? runs.find(hasFinding) ?? runs[0];
}

// remember and recall keep a choice across a reload. A browser may refuse storage, as in a CI system's sandboxed frame.
function remember(storage, key, value) {
  try {
    window[storage].setItem(`lifecycle ${key}`, JSON.stringify(value));
  } catch {
    // The choice then lasts until the reload.
  }
}

function recall(storage, key) {
  try {
    return JSON.parse(window[storage].getItem(`lifecycle ${key}`));
  } catch {
    return null;
  }
}

