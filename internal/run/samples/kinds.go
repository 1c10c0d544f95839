// Package samples gives a release's operator custom resources, as a user would, so that its teardown runs. Each such object is
// called a sample.
package samples

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/internal/text/glob"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Kind is a custom kind that is to get a sample, and where its controller looks for one.
type Kind struct {
	schema.GroupKind
	// namespace is empty for the release's own, and for a kind that is cluster-scoped.
	namespace string
	// selector is the label selector with which the controller looks.
	selector string
}

// Choose returns the kinds that are to get a sample, and a gap for those of the release's kinds that cannot. A kind of which the
// scenario's "afterInstall" has an object needs none. If no controller ran there is neither, since another gap says that.
func Choose(p *plan.Plan, ordinary *index.Release) ([]Kind, []record.Gap) {
	controllers := slices.DeleteFunc(ordinary.RunningPods(), func(pod *index.Object) bool {
		return !ordinary.Owns(pod) || !ordinary.RBAC().CanWrite(pod.ServiceAccount())
	})
	if len(controllers) == 0 {
		return nil, nil
	}
	var chosen []Kind
	leftOut := map[string][]string{}
	const (
		existing  = "a sample is never created on an existing cluster"
		excepted  = `the scenario's "samples" leaves that out`
		unwatched = "no running controller watched that"
	)
	for _, crd := range ordinary.Objects.OfKind(kube.CRD) {
		kind := crd.DefinedKind()
		isChosen := slices.ContainsFunc(chosen, func(other Kind) bool { return other.GroupKind == kind })
		if isChosen || !isDefinedBy(ordinary, crd) || slices.ContainsFunc(ordinary.Objects.OfKind(kind), isCreatedByUser) {
			continue
		}
		watch := watchOf(ordinary, controllers, crd)
		switch {
		case !guard.Allows(ordinary.Environment.Capabilities, guard.DisposableCluster):
			leftOut[existing] = append(leftOut[existing], kind.Kind)
		case isExcepted(p, kind):
			leftOut[excepted] = append(leftOut[excepted], kind.Kind)
		case watch == nil && ordinary.Owns(crd):
			leftOut[unwatched] = append(leftOut[unwatched], kind.Kind)
		case watch != nil:
			chosen = append(chosen, kindWatchedBy(ordinary, kind, watch))
		}
	}
	slices.SortFunc(chosen, func(a, b Kind) int { return strings.Compare(a.String(), b.String()) })
	var gaps []record.Gap
	for _, reason := range []string{existing, excepted, unwatched} {
		if kinds := leftOut[reason]; len(kinds) > 0 {
			slices.Sort(kinds)
			gaps = append(gaps, noSample(prose.List(slices.Compact(kinds), "or"), reason))
		}
	}
	return chosen, gaps
}

func noSample(kind, reason string) record.Gap {
	return record.Gap{Kind: record.GapNoSample, Message: fmt.Sprintf("The teardown of a %s was not tested: %s.", kind, reason)}
}

// isDefinedBy reports whether a CRD is the release's own, or comes from a required release that runs nothing, as the chart of an
// operator's CRDs does.
func isDefinedBy(rel *index.Release, crd *index.Object) bool {
	if crd.Party != record.PartyRequired {
		return rel.Owns(crd)
	}
	return !slices.ContainsFunc(rel.Objects.All, func(o *index.Object) bool {
		return o.Party == record.PartyRequired && kube.IsWorkload(o.Ref) && o.Release == crd.Release
	})
}

func isCreatedByUser(o *index.Object) bool { return o.Party == record.PartyUser && o.Parent == "" }

func isExcepted(p *plan.Plan, kind schema.GroupKind) bool {
	return slices.ContainsFunc(p.Scenario.Samples.Except, func(pattern string) bool {
		return glob.Match(pattern, kind.Kind) || glob.Match(pattern, kind.String())
	})
}

// watchOf returns a request with which a controller listed or watched all objects of a CRD, or nil. It prefers one that covers
// the release's namespace.
func watchOf(rel *index.Release, controllers []*index.Object, crd *index.Object) *record.Request {
	var found *record.Request
	for _, pod := range controllers {
		for _, r := range pod.Requests {
			if !readsAll(*r) || r.Resource+"."+r.Group != crd.Name {
				continue
			}
			if r.Namespace == "" || r.Namespace == rel.Namespace {
				return r
			}
			found = r
		}
	}
	return found
}

// readsAll reports whether a request successfully listed or watched a resource, and not one object by its name.
func readsAll(r record.Request) bool {
	return (r.Verb == "list" || r.Verb == "watch") && r.Name == "" && r.Code == http.StatusOK
}

func kindWatchedBy(rel *index.Release, kind schema.GroupKind, watch *record.Request) Kind {
	watched := Kind{GroupKind: kind, selector: watch.Selector}
	if watch.Namespace != rel.Namespace {
		watched.namespace = watch.Namespace
	}
	return watched
}
