package addons

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// operators tells, for one view, whether a custom resource has an operator. It goes by the workloads' permissions.
type operators struct {
	*observe.View
	bindings func() *index.Bindings
}

func newOperators(view *observe.View) operators {
	bindings := sync.OnceValue(func() *index.Bindings {
		var rbac []*unstructured.Unstructured
		for _, o := range view.Objects {
			if o.FromLifecycle() && o.Group == kube.Role.Group {
				rbac = append(rbac, o.Live)
			}
		}
		return index.RenderedBindings(rbac, "")
	})
	return operators{View: view, bindings: bindings}
}

// partyOfCRD returns who defined an object's kind, or "" if it is not a custom one.
func (v operators) partyOfCRD(o *observe.Object) record.Party {
	if crd := v.Last(o.Resource.CRD()); crd != nil {
		return crd.Party
	}
	return ""
}

// mayUpdate returns the workloads, other than hooks, that may or once could update an object. subresource may be "/status".
func (v operators) mayUpdate(o *observe.Object, subresource string) []*observe.Object {
	var workloads []*observe.Object
	for _, workload := range v.Objects {
		if !workload.FromLifecycle() || !kube.IsWorkload(workload.Ref) || v.Root(workload) != workload {
			continue
		}
		pod := kube.PodTemplate(workload.Live)
		if pod == nil || kube.HookOf(workload.Live) != nil {
			continue
		}
		isGranted := func(verb string) bool {
			p := index.Permission{Verb: verb, Group: o.Group, Resource: o.Resource.Resource + subresource, Namespace: o.Namespace}
			return v.bindings().Granting(kube.ServiceAccountOf(workload.Namespace, &pod.Spec), p) != nil
		}
		if isGranted("update") || isGranted("patch") {
			workloads = append(workloads, workload)
		}
	}
	return workloads
}

// runs reports whether a workload's program runs, or may yet.
func (v operators) runs(workload *observe.Object) bool {
	isSimulated := func(pod *observe.Object) bool { return pod.Simulated() && v.Root(pod) == workload }
	return workload.Survived() && !slices.ContainsFunc(v.Objects, isSimulated)
}

// nothingReconciles reports whether a custom resource has no operator that would act on it.
func (v operators) nothingReconciles(o *observe.Object) bool {
	return v.partyOfCRD(o) == record.PartyHarness || !slices.ContainsFunc(v.mayUpdate(o, "/status"), v.runs)
}

// belongsToAbsentAddOn reports whether a custom resource is of a kind that the releases under test neither define nor
// operate, and whose operator does not run. For their own kinds, a finalizer that stays is a finding.
func (v operators) belongsToAbsentAddOn(o *observe.Object) bool {
	if party := v.partyOfCRD(o); party != record.PartyHarness && party != record.PartyRequired {
		return false
	}
	isOperator := func(workload *observe.Object) bool { return workload.Party != record.PartyRequired || v.runs(workload) }
	return !slices.ContainsFunc(v.mayUpdate(o, ""), isOperator)
}
