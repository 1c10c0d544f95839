package addons

import (
	"context"
	"net/http"
	"slices"

	"github.com/lifecycle/lifecycle/internal/cluster/pool"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// provideNamespaces creates the namespace of an absent add-on, such as argocd, once a controller has failed to write one of
// that add-on's custom resources there. The caller holds w.mu.
func (w *kindWatcher) provideNamespaces(ctx context.Context) error {
	s := w.lifecycle.Session()
	view := s.View()
	standIns := w.lifecycle.StandInCRDs().Names()
	for _, r := range view.Requests {
		isVainWrite := r.By.Pod != "" && r.Code == http.StatusNotFound && (r.Verb == "create" || r.Verb == "patch")
		if !isVainWrite || r.Namespace == "" || !slices.Contains(standIns, r.Resource+"."+r.Group) {
			continue
		}
		namespace := kube.RefTo(kube.Namespace, "", r.Namespace)
		pod := view.ByUID(r.By.Pod)
		if pod == nil || !isRunningController(pod) || s.View().Last(namespace) != nil {
			continue
		}
		if err := w.lifecycle.Reserve(ctx, pool.WholeCluster); err != nil {
			return err
		}
		if err := s.EnsureNamespace(ctx, r.Namespace, false); err != nil {
			return err
		}
		message := namespace.String() + " is a stand-in, since a controller writes " + r.Resource + " there."
		s.Log.AddGap(record.Gap{Kind: record.GapClusterPart, Object: namespace, Message: message})
		w.late = append(w.late, lateStandIn{name: namespace.String(), isUsedBy: func(later record.Request) bool {
			return later.Namespace == r.Namespace && later.Resource == r.Resource && later.Verb == r.Verb && later.Code != r.Code
		}})
	}
	return nil
}

// lateStandIn is a stand-in that was made when a controller had already failed for want of it.
type lateStandIn struct {
	name string
	// isUsedBy reports whether a request shows that the controller has tried again.
	isUsedBy func(record.Request) bool
}

func (l lateStandIn) isNoticed(view *observe.View) bool {
	return slices.ContainsFunc(view.Requests, func(r record.Request) bool { return r.By.Pod != "" && l.isUsedBy(r) })
}
