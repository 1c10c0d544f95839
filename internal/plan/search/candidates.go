package search

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate/trace"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/search/guess"
)

// upgradeFields are the fields of .Release that differ in an upgrade.
var upgradeFields = []string{"IsUpgrade", "IsInstall", "Revision"}

// candidates returns the other values that are worth trying at a key, the most likely first.
func (f *finder) candidates(key *trace.Key, s *state) (all []choice) {
	isUpgrade := key.Root() == f.program.Release && !s.upgrade && slices.Contains(upgradeFields, key.Name)
	if isUpgrade || key.Parent == f.program.APIs && !f.exploring && isOfAddOn(key.Name) && !slices.Contains(s.apis, key.Name) {
		return []choice{choose(key, true, guess.Invented)}
	}
	if key.Parent == nil || key.Root() != f.program.Values || f.isGiven(key) || !s.hasRoomFor(key) {
		return nil
	}
	var property guess.Property
	for _, c := range f.scopes {
		if key.Within(f.program.Values.At(c.Path...)) {
			c.schema.Describe(&property, key.Steps()[len(c.Path):])
		}
	}
	current := choose(key, s.valueAt(key), guess.Offered)
	for _, candidate := range guess.Candidates(key, f.defaults.valueAt(key), property) {
		if c := choose(key, candidate.Value, candidate.Origin); !c.equals(current) && !slices.ContainsFunc(all, c.equals) {
			all = append(all, c)
		}
	}
	return all
}

// isOfAddOn reports whether an API is one that users add to their cluster. OpenShift's make it another platform.
func isOfAddOn(api string) bool {
	group, _, hasGroup := strings.Cut(api, "/")
	return hasGroup && kube.IsCustomGroup(group) && strings.Contains(group, ".") && !strings.HasSuffix(group, "openshift.io")
}

// schemaFailure returns the first violation of a schema that the choices of a state bring about, or nil.
func (f *finder) schemaFailure(s *state) *trace.Failure {
	for _, c := range f.scopes {
		top := f.program.Values.At(c.Path...)
		concerns := func(chosen choice) bool { return chosen.key.Within(top) || isGlobal(chosen.key) }
		wasEnabled, _, _ := f.isEnabled(c, f.defaults)
		if enabled, _, _ := f.isEnabled(c, s); !enabled || wasEnabled && !slices.ContainsFunc(s.choices, concerns) {
			continue
		}
		if c.tolerated == nil {
			// Helm has accepted the defaults, which differ from its own only in those of disabled subcharts.
			c.tolerated = map[string]bool{}
			for _, violation := range c.schema.Violations(top, f.defaults.valueAt(top)) {
				c.tolerated[violation.Message] = wasEnabled
			}
		}
		for _, violation := range c.schema.Violations(top, s.valueAt(top)) {
			if !c.tolerated[violation.Message] {
				return violation
			}
		}
	}
	return nil
}
