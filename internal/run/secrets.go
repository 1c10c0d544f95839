package run

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/record/redact"
)

// secretsOf returns the secrets in the values that a scenario gives to its releases.
func secretsOf(s *scenario.Scenario) *redact.Secrets {
	packages := slices.Concat(s.Packages(), s.Requires)
	if s.UpgradeFrom != nil {
		packages = append(packages, *s.UpgradeFrom)
	}
	secrets := &redact.Secrets{}
	secrets.AddPublic(s.Name, s.File)
	for _, p := range packages {
		secrets.AddPublic(p.Chart.Ref, p.Release, p.Namespace)
		secrets.LearnValues(p.Values)
	}
	return secrets
}

// learnSecrets adds the secrets in a release's values and rendered objects to those that are masked.
func (r *release) learnSecrets(rendered *manifest.Set) {
	secrets := r.lifecycle.log.secrets
	if r.bundle.Chart != nil {
		secrets.LearnValues(r.bundle.AllValues())
	}
	for _, doc := range rendered.Docs {
		secrets.Learn(doc.DeepCopy())
	}
}
