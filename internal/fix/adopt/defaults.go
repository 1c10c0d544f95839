package adopt

import (
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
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
// It creates the file if necessary, and returns its path and the number of entries added.
func Accept(dir string, outcomes []report.Scenario) (path string, added int, err error) {
	var findings []judge.Finding
	for _, outcome := range outcomes {
		findings = append(findings, outcome.Findings...)
	}
	findings = slices.DeleteFunc(findings, func(f judge.Finding) bool { return f.Expected })
	rules := rulesFor(findings, judge.Warning, acceptedReason)

	path = defaultsPath(dir)
	text := defaultsTemplate
	if exists(path) {
		text, err = userfile.Read(path)
		if err != nil {
			return "", 0, err
		}
		file, err := scenariofile.Parse(path, text)
		if err != nil {
			return "", 0, err
		}
		// The outcomes may come from a report that is older than some of the file's entries.
		rules = slices.DeleteFunc(rules, func(rule scenariofile.Rule) bool { return isCovered(rule, file.Allow) })
		if len(rules) == 0 {
			return path, 0, nil
		}
	}
	if len(rules) > 0 {
		text, err = addAllowEntries(path, text, rules)
		if err != nil {
			return "", 0, err
		}
	}
	return path, len(rules), userfile.Write(path, text)
}
