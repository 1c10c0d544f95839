package adopt

import (
	_ "embed"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/internal/text/glob"
)

// defaultsTemplate is the text of a new .lifecycle.yaml, which holds the default settings for all charts below its folder.
//
//go:embed defaults.yaml
var defaultsTemplate []byte

const acceptedReason = "Known fault; not fixed yet."

// defaultsPath returns the path of a folder's .lifecycle.yaml, or that of its .lifecycle.yml if only that exists.
func defaultsPath(dir string) string {
	usual := filepath.Join(dir, ".lifecycle.yaml")
	alternative := filepath.Join(dir, ".lifecycle.yml")
	if !exists(usual) && exists(alternative) {
		return alternative
	}
	return usual
}

// CreateDefaults writes a .lifecycle.yaml with commented examples into a folder. It fails if the folder has one.
func CreateDefaults(dir string) (path string, err error) {
	path = defaultsPath(dir)
	if exists(path) {
		return "", fmt.Errorf("%s already exists and is left as it is; --accept adds today's findings to it", path)
	}
	return path, userfile.Write(path, defaultsTemplate)
}

// Accept adds an "allow" entry to a folder's .lifecycle.yaml for each error and warning that is neither allowed nor expected.
// Unless the folder is that of the only chart, each goes under its own chart in "charts", so that it hides nothing in another.
// Accept creates the file if necessary, and returns its path and the number of entries added.
func Accept(dir string, scenarios []*scenario.Scenario, outcomes []report.Scenario) (path string, added int, err error) {
	path = defaultsPath(dir)
	text := defaultsTemplate
	if exists(path) {
		if text, err = userfile.Read(path); err != nil {
			return "", 0, err
		}
	}
	file, err := scenariofile.Parse(path, text)
	if err != nil {
		return "", 0, err
	}
	findings := findingsByChart(dir, scenarios, outcomes)
	for _, chart := range slices.Sorted(maps.Keys(findings)) {
		// The outcomes may come from a report that is older than some of the file's entries.
		existing := entriesFor(file, chart)
		rules := slices.DeleteFunc(rulesFor(findings[chart], judge.Warning, acceptedReason),
			func(rule scenariofile.Rule) bool { return isCovered(rule, existing) })
		if len(rules) == 0 {
			continue
		}
		if text, err = addAllowEntries(path, text, chart, rules); err != nil {
			return "", 0, err
		}
		added += len(rules)
	}
	if added == 0 && exists(path) {
		return path, 0, nil
	}
	return path, added, userfile.Write(path, text)
}

// findingsByChart groups the findings that are not expected by the name of their entry in "charts". The name is "" if they
// need no such entry.
func findingsByChart(dir string, scenarios []*scenario.Scenario, outcomes []report.Scenario) map[string][]judge.Finding {
	dir, _ = filepath.Abs(dir) // if that fails, no scenario is in it
	isShared := slices.ContainsFunc(scenarios, func(s *scenario.Scenario) bool {
		return s.Target != scenarios[0].Target || s.Dir() != dir
	})
	findings := map[string][]judge.Finding{}
	for _, outcome := range outcomes {
		chart := ""
		if s := scenarioOf(outcome, scenarios); isShared && s != nil {
			chart = s.Target
		}
		unexpected := slices.DeleteFunc(slices.Clone(outcome.Findings), func(f judge.Finding) bool { return f.Expected })
		findings[chart] = append(findings[chart], unexpected...)
	}
	return findings
}

// entriesFor returns the "allow" entries that a file of defaults has for a chart.
func entriesFor(file *scenariofile.File, chart string) []scenariofile.Rule {
	entries := slices.Clone(file.Allow)
	for _, exception := range file.Charts {
		if chart != "" && glob.Match(exception.Name, chart) {
			entries = append(entries, exception.Allow...)
		}
	}
	return entries
}
