package run

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/plan/chart"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/sys/repository"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// fill records the lifecycle so far. With an error, its end may be missing.
func (l *lifecycle) fill(ctx context.Context, r *record.Recording) error {
	err := l.session.Sync(ctx)
	if err == nil {
		err = l.session.drainLogs(ctx)
	}
	if err == nil {
		l.checkAudit(ctx)
	}
	l.log.fill(r)
	r.Environment.DiskFull = l.session.diskFull.Load()
	if names := l.standIns.names(); len(names) > 0 {
		r.Gaps = append(r.Gaps, record.Gap{Kind: record.GapStandIn, Message: "stand-in CRDs, with no schema and no controller: " + strings.Join(names, ", ")})
	}
	r.Release, r.RandomNamespaces = record.Release{Name: l.plan.main.Release.Release, Namespace: l.namespace}, l.randomNamespaces()
	r.Gaps = append(r.Gaps, l.helmReleases.gaps()...)
	for _, release := range l.releases.all() {
		switch {
		case release.id == underTest:
			r.Release = release.describe()
		case release.party == record.PartyRelease:
			r.Stack = append(r.Stack, release.describe())
		case release.party == record.PartyNeighbour:
			r.Neighbours = append(r.Neighbours, release.describe())
		case slices.ContainsFunc(l.session.View().Requests, func(r record.Request) bool { return r.Code == http.StatusForbidden && r.By.Release == release.key() }):
			r.Required = append(r.Required, release.describe())
		}
	}
	l.session.Fill(r)
	l.assignFates(r.Objects)
	return err
}

// checkAudit looks for holes in the audit log, which has no sequence numbers.
// An object whose creation it lacks would count as the cluster's own, and not be judged.
func (l *lifecycle) checkAudit(ctx context.Context) {
	// A watch can show an object a moment before the API server logs its request.
	const lag = 5 * time.Second
	if l.installing.IsZero() || !l.cluster.observer.Audited() {
		return
	}
	var missing []*observe.Object
	until := time.Now()
	l.session.await(ctx, lag, func(v *observe.View) bool {
		missing = v.Unaudited(l.installing, until)
		return len(missing) == 0
	})
	if len(missing) > 0 {
		l.log.block(observe.RefIfSingle(missing), "the audit log has a gap: it does not say who created %s", observe.Names(missing))
	}
}

func (r *release) describe() record.Release {
	t := r.target
	described := record.Release{
		Name: t.Release.Release, Namespace: t.Namespace, ContextNamespace: t.ContextNamespace, Dir: repository.Relative(r.bundle.dir),
		InstallHooksOff: t.Install.NoHooks, UninstallHooksOff: t.Uninstall.NoHooks || !r.traits.RunsHooks,
		Cascade: cmp.Or(t.Uninstall.Cascade, "background"), DeclaredBy: r.declaredBy,
	}
	if r.bundle.installer != r.lifecycle.plan.main.installer {
		described.Installer, described.Traits = r.bundle.installer, r.traits
	}
	if t.Chart != nil {
		described.Chart, described.ChartVersion = t.Name(), t.Version()
	}
	if t.Rendered == nil {
		return described
	}
	described.Manifests, described.Files = r.lifecycle.session.Manifests(r.history(), r.namespaced)
	r.describeUpgrade(described.Manifests)
	if len(r.dropped) > 0 {
		dropped, files := r.lifecycle.session.Manifests(&manifest.Set{Docs: r.dropped, Files: t.Rendered.Files}, r.namespaced)
		described.Dropped = dropped
		maps.Copy(described.Files, files)
	}
	if t.Chart != nil {
		if r.id == underTest && t.Release.Release == r.lifecycle.plan.main.Release.Release {
			described.Words = r.lifecycle.plan.main.words()
			if r.bundle == r.lifecycle.plan.main {
				described.RandomWords = chart.RandomWords(t.Rendered, r.bundle.objects)
			}
		} else if r.id != underTest && r.party == record.PartyRelease {
			described.Words = r.bundle.words()
		}
		inValues := t.Strings()
		for _, namespace := range namespacesIn(t.Rendered) {
			if inValues[namespace] {
				described.NamespacesInValues = append(described.NamespacesInValues, namespace)
			}
		}
	}
	return described
}

// describeUpgrade adds to the manifests of history what only matters after an upgrade.
func (r *release) describeUpgrade(manifests []record.Manifest) {
	if r.superseded == nil || r.bundle.Chart == nil {
		return
	}
	generated := r.bundle.Generated(r.bundle.objects, r.bundle.kubernetes)
	for i := range manifests {
		m := &manifests[i]
		if m.Superseded = i >= len(r.target.Rendered.Docs); kube.KindOf(m.Ref) == kube.Secret {
			m.Generated = generated[m.Name]
		}
	}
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
