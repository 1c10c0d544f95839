package format

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/model/randomname"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// alert is one fault in one file, however many scenarios and versions showed it. SARIF and GitHub's
// annotations list alerts and not findings, so that a CI matrix annotates a template's line only once.
type alert struct {
	// finding is the most urgent of the alert's findings.
	finding
	key alertKey
	// scenarioNames lists the scenarios that showed the fault.
	scenarioNames []string
}

// alertKey identifies an alert in every run. It has no line number, so it stays the same when lines move.
type alertKey struct {
	// file is the file of the finding's location, or the name of its scenario if it has none.
	file  string
	fault judge.Key
	// ordinal tells apart findings of one scenario that are otherwise equal, such as two pods with generated names.
	ordinal int
}

// alertsOf returns a report's alerts, in the order of their first findings.
func alertsOf(r *report.Report) []*alert {
	var alerts []*alert
	byKey := map[alertKey]*alert{}
	for i := range r.Scenarios {
		seenInScenario := map[alertKey]bool{}
		for _, f := range findingsOf(&r.Scenarios[i]) {
			key := alertKey{file: cmp.Or(f.location().File, f.scenario.Name), fault: keyAcrossScenarios(f)}
			for seenInScenario[key] {
				key.ordinal++
			}
			seenInScenario[key] = true
			if byKey[key] == nil {
				byKey[key] = &alert{finding: f, key: key}
				alerts = append(alerts, byKey[key])
			}
			byKey[key].add(f)
		}
	}
	return alerts
}

// keyAcrossScenarios returns a finding's key without the release name and the namespace that its scenario chose.
func keyAcrossScenarios(f finding) judge.Key {
	key := f.Key()
	object := &key.ID.Object
	if namespace := f.scenario.Namespace; namespace != "" {
		if object.Namespace == namespace {
			object.Namespace = randomname.Wildcard
		}
		// If the namespace is named after the release, as with "-n shop", then the "shop" in a name is the release's.
		if !strings.Contains(key.ID.Release, namespace) {
			object.Name = randomname.MaskNamespaces(object.Name, []string{namespace})
		}
	}
	// Finding.Release is set only in a scenario of several releases, where it is needed to tell their faults apart.
	key.ID.Release = f.Release
	return key
}

// add merges one more finding of the same fault into an alert.
func (a *alert) add(f finding) {
	a.scenarioNames = ordered.Add(a.scenarioNames, f.scenario.Name)
	// All scenarios share the template, so an edit that is refused for one of them is refused for all.
	withheld := cmp.Or(a.Withheld, f.Withheld)
	destroysData := a.DestroysData || f.DestroysData
	if cmp.Or(report.Urgency(f.Finding)-report.Urgency(a.Finding), novelty(f)-novelty(a.finding)) > 0 {
		a.finding = f
	}
	a.Withheld = withheld
	a.DestroysData = destroysData
}

// novelty ranks the findings of one alert: a finding that is new since the baseline is highest. The lowest is one whose
// scenario escaped failing only because of --fail-on-new.
func novelty(f finding) int {
	switch {
	case f.isNew():
		return 1
	case f.scenario.IsExcusedByBaseline():
		return -1
	default:
		return 0
	}
}

// fingerprint hashes the key. A code scanning service closes an alert whose fingerprint changes and opens another,
// so the hashed text must stay the same in later versions of this program.
func (k alertKey) fingerprint() string {
	id := k.fault.ID
	parts := []string{
		k.file, id.Check, k.fault.Code, k.fault.Detail, id.Release,
		id.Object.Group, id.Object.Kind, id.Object.Namespace, id.Object.Name,
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %d", parts, k.ordinal))
	return hex.EncodeToString(sum[:16])
}
