package harness

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/observe"
	"github.com/lifecycle/lifecycle/internal/repository"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// record returns the lifecycle so far. With an error, its end may be missing.
func (l *lifecycle) record(ctx context.Context) (*record.Recording, error) {
	err := l.session.Sync(ctx)
	if err == nil {
		err = l.session.DrainLogs(ctx)
	}
	if err == nil {
		l.checkAudit(ctx)
	}
	r := l.newRecording(l.stage, l.plan)
	r.Probe = l.probe
	l.mu.Lock()
	r.Phases, r.Gaps = slices.Clone(l.phases), slices.Clone(l.gaps)
	if len(l.standIns) > 0 {
		r.Gaps = append(r.Gaps, record.Gap{Message: "stand-in CRDs, with no schema and no controller: " + strings.Join(l.standIns, ", ")})
	}
	l.mu.Unlock()
	r.Release = record.Release{Name: l.plan.main.Release.Release, Namespace: l.namespace}
	if l.main != nil {
		r.Release = l.describe(l.main)
	}
	for _, neighbour := range l.neighbours {
		r.Neighbours = append(r.Neighbours, l.describe(neighbour))
	}
	l.session.Fill(r)
	l.assignFates(r.Objects)
	l.session.AddSecrets(l.secrets)
	return r, err
}

// checkAudit looks for holes in the audit log, which has no sequence numbers.
// An object whose creation it lacks would count as the cluster's own, and not be judged.
func (l *lifecycle) checkAudit(ctx context.Context) {
	// A watch can show an object a moment before the API server logs its request.
	const lag = 5 * time.Second
	if l.installing.IsZero() || !l.stage.observer.Audited() {
		return
	}
	var missing []*observe.Object
	until := time.Now()
	l.await(ctx, lag, func(v *observe.View) bool {
		missing = v.Unaudited(l.installing, until)
		return len(missing) == 0
	})
	if len(missing) > 0 {
		l.block("the audit log has a gap: it does not say who created %s", observe.Names(missing))
	}
}

func (l *lifecycle) describe(r *release) record.Release {
	t := r.target
	described := record.Release{
		Name: t.Release.Release, Namespace: t.Namespace, ContextNamespace: t.ContextNamespace, Dir: repository.Relative(r.bundle.dir),
		InstallHooksOff: t.Install.NoHooks, UninstallHooksOff: t.Uninstall.NoHooks || !r.isHelm(),
		Cascade: cmp.Or(t.Uninstall.Cascade, "background"),
	}
	if t.Chart != nil {
		described.Chart, described.ChartVersion = t.Name(), t.Version()
	}
	if t.Rendered == nil {
		return described
	}
	described.Manifests, described.Files = l.session.Manifests(r.history(), r.namespaced)
	if t.Chart != nil {
		inValues := t.Strings()
		for _, namespace := range namespacesIn(t.Rendered) {
			if inValues[namespace] {
				described.NamespacesInValues = append(described.NamespacesInValues, namespace)
			}
		}
	}
	return described
}

func (l *lifecycle) assignFates(objects []record.Object) {
	parents := map[string]string{}
	for _, o := range objects {
		parents[o.UID] = o.Parent
	}
	for i, o := range objects {
		if o.Party == record.PartyUser {
			root := o.UID
			for parents[root] != "" {
				root = parents[root]
			}
			objects[i].Fate = cmp.Or(l.fates[root], record.FateRemoved)
		}
	}
}
