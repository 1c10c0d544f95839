package release

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/sys/repository"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Describe returns the release as a recording holds it. main is the plan's main bundle.
func (r *Release) Describe(main *plan.Bundle) record.Release {
	t := r.target
	described := record.Release{
		Name:              r.Name,
		Namespace:         r.Namespace,
		ContextNamespace:  t.ContextNamespace,
		Dir:               repository.Relative(r.Bundle.SourceDir),
		InstallHooksOff:   t.Install.NoHooks,
		UninstallHooksOff: t.Uninstall.NoHooks || !r.Traits.RunsHooks,
		Cascade:           cmp.Or(t.Uninstall.Cascade, "background"),
		WithoutFinalizer:  r.Bundle.Declared.Sync.WithoutFinalizer,
		DeclaredBy:        r.DeclaredBy,
	}
	if r.Bundle.Installer != main.Installer {
		described.Installer = r.Bundle.Installer
		described.Traits = r.Traits
	}
	if t.Chart != nil {
		described.Chart = t.Name()
		described.ChartVersion = t.Version()
	}
	if t.Rendered == nil {
		return described
	}
	r.describeManifests(&described)
	if t.Chart != nil {
		r.describeWords(&described, main)
		r.describeValues(&described)
	}
	return described
}

func (r *Release) describeManifests(described *record.Release) {
	rendered := r.Rendered()
	described.Manifests, described.Files = r.session.Manifests(r.currentAndSuperseded(), r.isNamespaced)
	if len(r.dropped) > 0 {
		dropped, files := r.session.Manifests(&manifest.Set{Docs: r.dropped, Files: rendered.Files}, r.isNamespaced)
		described.Dropped = dropped
		maps.Copy(described.Files, files)
	}
	if r.Bundle.Chart == nil {
		return
	}
	suffixed := r.Bundle.HooksWithVersionSuffix(rendered, r.Bundle.KubernetesVersion)
	for i := range described.Manifests {
		described.Manifests[i].ImageTakesVersionSuffix = slices.Contains(suffixed, described.Manifests[i].Source)
	}
	if r.superseded == nil {
		return
	}
	// The rest matters only after an upgrade.
	generated := r.Bundle.GeneratedSecretKeys(r.Bundle.Objects, r.Bundle.KubernetesVersion)
	for i := range described.Manifests {
		m := &described.Manifests[i]
		m.Superseded = i >= len(rendered.Docs)
		if kube.KindOf(m.Ref) == kube.Secret {
			m.Generated = generated[m.Name]
		}
	}
}

// describeValues records which names the values give, and what other values or another cluster would change.
func (r *Release) describeValues(described *record.Release) {
	inValues, fromUser := r.target.Names(), r.target.NamesFromUser()
	for _, namespace := range plan.NamespacesIn(r.Rendered()) {
		if inValues[namespace] {
			described.NamespacesInValues = append(described.NamespacesInValues, namespace)
		}
		if inValues[namespace] && !fromUser[namespace] {
			described.NamespacesByDefault = append(described.NamespacesByDefault, namespace)
		}
	}
	if r.Party != record.PartyRelease {
		return
	}
	alternatives := r.Bundle.Alternatives()
	texts := r.target.StringValues()
	for i := range described.Manifests {
		m := &described.Manifests[i]
		place := chart.Place{Kind: m.Kind, Source: m.Source}
		m.Choices = alternatives.Choices[place]
		m.OnlyWithGroups = alternatives.OnlyWithGroups[place]
		for _, ref := range neededBy(m) {
			if texts[ref.Name] && !r.Renders(ref) {
				described.NamesInValues = ordered.Add(described.NamesInValues, ref.Name)
			}
		}
	}
}

// neededBy returns the ServiceAccount, ConfigMaps, Secrets and PVCs without which a workload's pods do not start.
func neededBy(m *record.Manifest) []record.Ref {
	spec := kube.PodSpec(m.Ref, m.Body)
	if spec == nil {
		return nil
	}
	needed := []record.Ref{kube.ServiceAccountOf("", spec)}
	for _, dependency := range kube.PodDependencies("", spec) {
		if !dependency.Optional && !dependency.PullSecret {
			needed = append(needed, dependency.Ref)
		}
	}
	return needed
}

// describeWords records which parts of the objects' names and labels come from the release's name, and which are random.
// That is known only for a release that has the name which the plan gave it.
func (r *Release) describeWords(described *record.Release, main *plan.Bundle) {
	switch {
	case r.ID == Main && r.Name == main.ReleaseName():
		described.Words = main.RecordedWords()
		if r.Bundle == main {
			described.RandomWords = chart.RandomWords(r.Rendered(), main.Objects)
		}
	case r.ID != Main && r.Party == record.PartyRelease:
		described.Words = r.Bundle.RecordedWords()
	}
}

// currentAndSuperseded returns the release's objects, followed by those that only the version before its upgrade had.
func (r *Release) currentAndSuperseded() *manifest.Set {
	current := r.Rendered()
	if r.superseded == nil {
		return current
	}
	set := &manifest.Set{Docs: slices.Clone(current.Docs), Files: maps.Clone(r.superseded.Files)}
	maps.Copy(set.Files, current.Files)
	isCurrent := map[record.Ref]bool{}
	for _, doc := range current.Docs {
		isCurrent[kube.RefOf(doc.Unstructured)] = true
	}
	for _, doc := range r.superseded.Docs {
		if isCurrent[kube.RefOf(doc.Unstructured)] {
			continue
		}
		if set.Files[doc.Source.File] != r.superseded.Files[doc.Source.File] {
			doc.Source.Line = 0 // the file has changed since
		}
		set.Docs = append(set.Docs, doc)
	}
	return set
}

// rememberNamespacedKinds stores which kinds are namespaced, since their CRDs may be gone when the release is described.
func (r *Release) rememberNamespacedKinds() {
	r.namespacedKinds = standin.DefinedKinds(r.Rendered().Docs)
	for kind, resource := range r.session.Observer.Resources() {
		r.namespacedKinds[kind] = resource.Namespaced
	}
}

// isNamespaced reports whether a kind is namespaced.
// A kind that nobody defined counts as cluster-scoped, which causes no finding.
func (r *Release) isNamespaced(kind schema.GroupKind) bool {
	if resource := r.session.Observer.Resource(kind); resource != nil {
		return resource.Namespaced
	}
	return r.namespacedKinds[kind]
}
