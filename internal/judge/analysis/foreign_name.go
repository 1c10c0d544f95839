package analysis

import (
	"bytes"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// IsForeignName reports whether an object has a fixed name, under which nothing in the release would ever create it.
func IsForeignName(rel *index.Release, target record.Ref) bool {
	return isFixedName(rel, target.Name) && !isMadeForRelease(rel, target) && !couldComeFromRelease(rel, target)
}

// isMadeForRelease reports whether an object in the release's own namespace has a name such as "CHART-token", and no values
// make the chart create it. Whoever made it then, made it for this release.
func isMadeForRelease(rel *index.Release, target record.Ref) bool {
	isNamedAfterChart := target.Namespace == rel.Namespace && rel.Chart != "" && strings.HasPrefix(target.Name, rel.Chart+"-")
	if !isNamedAfterChart || len(rel.Settings) > 0 { // a variant may have turned off what makes it
		return false
	}
	namesIt := func(m record.Manifest) bool {
		return !m.Hook.On("pre-delete", "post-delete") && bytes.Contains(m.Body, []byte(target.Name))
	}
	bringsIt := func(v record.Variant) bool { return slices.ContainsFunc(v.Changed, namesIt) }
	return rel.Search == nil || !slices.ContainsFunc(rel.Search.Variants, bringsIt)
}

// isFixedName reports whether a name depends neither on the release's name nor on its namespace.
func isFixedName(rel *index.Release, name string) bool {
	return remedy.TemplatedName(rel, name) == name && !strings.Contains(name, rel.Namespace)
}

// couldComeFromRelease reports whether anything in the release did, or on another cluster might, create an object.
func couldComeFromRelease(rel *index.Release, target record.Ref) bool {
	if len(rel.Objects.AllNamed(target)) > 0 || rel.Manifests.Get(target) != nil {
		return true
	}
	if rel.Manifests.Get(rel.Kinds.CRDOf(target)) != nil {
		return true
	}
	return slices.ContainsFunc(rel.Manifests.All, func(m *record.Manifest) bool {
		return !m.Hook.On("pre-delete", "post-delete") && couldLeadTo(rel, m, target)
	})
}

// monitoringGroup has the custom resources that many charts bring, and for which no operator creates anything.
const monitoringGroup = "monitoring.coreos.com"

// couldLeadTo reports whether an object might be created because of a manifest, or is needed by it.
func couldLeadTo(rel *index.Release, m *record.Manifest, target record.Ref) bool {
	switch {
	case m.Group == kube.Role.Group: // its resourceNames may be there for the hook alone
		return false
	case bytes.Contains(m.Body, []byte(target.Name)), kube.IsCustomGroup(m.Group) && m.Group != monitoringGroup:
		return true
	case kube.KindOf(m.Ref) == kube.StatefulSet && strings.Contains(target.Name, m.Name+"-"): // the pod or PVC of a replica
		return true
	}
	spec := kube.PodSpec(m.Ref, m.Body)
	return spec != nil && rel.RBAC().May(kube.ServiceAccountOf(rel.Manifests.InstalledRef(m).Namespace, spec), target, "create")
}
