package run

import (
	"cmp"
	"errors"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/kube"
	"github.com/lifecycle/lifecycle/internal/manifest"
	"github.com/lifecycle/lifecycle/internal/observe"
	"github.com/lifecycle/lifecycle/internal/standin"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// errNotAlone ends a lifecycle that turns out to need the cluster to itself.
var errNotAlone = errors.New("the scenario cannot share a cluster")

// scarce matches a failure for want of what another scenario may be using.
var scarce = regexp.MustCompile(`Insufficient |Too many pods|free ports|is already allocated`)

// crowdedOut reports whether a lifecycle might have fared better alone.
func crowdedOut(r *record.Recording) bool {
	return slices.ContainsFunc(r.Phases, func(p record.Phase) bool {
		return scarce.MatchString(p.Error) || p.Stop != nil && scarce.MatchString(p.Stop.Cause)
	})
}

// needsWholeCluster reports whether a plan may touch anything outside a namespace of its own.
func (p *Plan) needsWholeCluster(served map[schema.GroupKind]*observe.Resource) bool {
	if p.BeforeUninstall != nil || !isRandom(p.main.pattern) {
		return true
	}
	for _, b := range slices.Concat(p.requires, p.stack, []*bundle{p.main, p.older}) {
		isElsewhere := b.pattern != "" && b.pattern != p.main.pattern
		if b.objects == nil || len(b.wanted) > 0 || isElsewhere || !confined(b.objects, b.Namespace, served) {
			return true
		}
	}
	for _, set := range p.steps {
		if !confined(set, "", served) {
			return true
		}
	}
	return false
}

// confined reports whether objects stay in one namespace and need no stand-in CRD.
func confined(set *manifest.Set, namespace string, served map[schema.GroupKind]*observe.Resource) bool {
	return !slices.ContainsFunc(set.Docs, func(doc manifest.Doc) bool {
		resource := served[kube.ObjectKind(doc.Unstructured)]
		if resource == nil || !resource.Defined.IsZero() || !resource.Namespaced || cmp.Or(doc.GetNamespace(), namespace) != namespace {
			return !doc.Hook.On("test")
		}
		return kube.Awaited(doc.Unstructured) && len(standin.NamedFor(accountOf(doc.Unstructured), set)) > 0
	})
}
