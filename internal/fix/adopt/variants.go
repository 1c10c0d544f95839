package adopt

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// withVariants returns the file for a scenario's settings, with the values of each variant that showed an open finding.
// Each such set of values becomes a case that expects its findings. With one set of values and no other findings, the file
// needs no cases.
func withVariants(settings scenariofile.Settings, findings []judge.Finding) (scenariofile.File, error) {
	file := scenariofile.File{Version: scenariofile.Version, Settings: settings}
	cases, err := variantCases(findings, settings.Expect)
	if err != nil || len(cases) == 0 {
		return file, err
	}
	file.Variants = new(false) // in case a .lifecycle.yaml turns them on
	if len(cases) == 1 && len(settings.Expect) == 0 {
		scenariofile.MergeValues(file.Values, cases[0].Values)
		file.Expect = cases[0].Expect
		return file, nil
	}
	if len(settings.Expect) > 0 {
		own := scenariofile.Case{Name: "as-given", Settings: scenariofile.Settings{Expect: settings.Expect}}
		cases = slices.Insert(cases, 0, own)
	}
	file.Expect = nil
	file.Cases = cases
	return file, nil
}

// variantCases returns a case for each set of values that open findings name. base has the "expect" entries of the findings
// that need no further values.
func variantCases(findings []judge.Finding, base []scenariofile.Rule) ([]scenariofile.Case, error) {
	needsNoCase := func(f judge.Finding) bool { return len(f.Values) == 0 || !report.IsOpen(f) }
	findings = slices.DeleteFunc(slices.Clone(findings), needsNoCase)
	var cases []scenariofile.Case
	saved := map[string]bool{}
	for _, f := range findings {
		if saved[f.Values.String()] {
			continue
		}
		saved[f.Values.String()] = true
		c := scenariofile.Case{Name: caseName(f.Values, cases)}
		c.Values = scenariofile.Values{}
		for _, setting := range f.Values {
			if err := strvals.ParseJSON(setting.Key+"="+string(setting.Value), c.Values); err != nil {
				return nil, fmt.Errorf("cannot save the value of %s: %w", setting.Key, err)
			}
		}
		c.Expect, c.Allow = rulesOfCase(f.Values, findings, base)
		cases = append(cases, c)
	}
	return cases, nil
}

// rulesOfCase returns the entries for a case with some values. A finding that needs fewer values has a case of its own, and
// further values may well mend it, so here it is allowed and not expected.
func rulesOfCase(values record.Settings, findings []judge.Finding, base []scenariofile.Rule) (expect, allow []scenariofile.Rule) {
	const reason = "Another case expects it."
	var exact, withFewer []judge.Finding
	for _, f := range findings {
		if f.Values.String() == values.String() {
			exact = append(exact, f)
		} else if values.Contains(f.Values) {
			withFewer = append(withFewer, f)
		}
	}
	for _, rule := range base {
		rule.Reason = reason
		allow = append(allow, rule)
	}
	// Warnings get entries too: a made-up value lowers an error to a warning, but a value in a scenario file does not.
	return rulesFor(exact, judge.Warning, ""), append(allow, rulesFor(withFewer, judge.Warning, reason)...)
}

var unfitForName = regexp.MustCompile(`[^\w.]+`)

// caseName names a case after the keys of its values, so that it differs from the names of the other cases.
func caseName(values record.Settings, others []scenariofile.Case) string {
	const mostKeys = 2
	var keys []string
	for _, setting := range values[:min(len(values), mostKeys)] {
		keys = append(keys, unfitForName.ReplaceAllString(setting.Key, "-"))
	}
	name := strings.Join(keys, "+")
	if slices.ContainsFunc(others, func(other scenariofile.Case) bool { return other.Name == name }) {
		return fmt.Sprintf("%s-%d", name, len(others)+1)
	}
	return name
}
