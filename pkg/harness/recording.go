package harness

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/manifest"
	"github.com/lifecycle/lifecycle/internal/standin"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// record returns the lifecycle so far. With an error, its end may be missing.
func (l *lifecycle) record(ctx context.Context) (*record.Recording, error) {
	err := l.session.Sync(ctx)
	if err == nil {
		err = l.session.DrainLogs(ctx)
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
	l.session.Mask(r)
	return r, err
}

func (l *lifecycle) describe(r *release) record.Release {
	t := r.target
	described := record.Release{
		Name: t.Release.Release, Namespace: t.Namespace, ContextNamespace: t.ContextNamespace, Dir: repositoryPath(r.bundle.dir),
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

// noteScopes learns which of a release's kinds are namespaced, while their CRDs are there.
func (r *release) noteScopes() {
	r.scopes = standin.Defined(r.target.Rendered.Docs)
	for kind, resource := range r.lifecycle.stage.observer.Resources() {
		r.scopes[kind] = resource.Namespaced
	}
}

// namespaced takes a kind that nobody defined for cluster-scoped, which draws no finding.
func (r *release) namespaced(kind schema.GroupKind) bool {
	if resource := r.lifecycle.stage.observer.Resource(kind); resource != nil {
		return resource.Namespaced
	}
	return r.scopes[kind]
}

// namespacesIn returns the namespaces that objects are in or bind accounts of.
func namespacesIn(set *manifest.Set) []string {
	var named []string
	for _, doc := range set.Docs {
		named = append(named, doc.GetNamespace())
		if manifest.KindOf(doc.Unstructured).Group == rbacv1.GroupName {
			for _, subject := range manifest.As[rbacv1.RoleBinding](doc.Unstructured).Subjects {
				named = append(named, subject.Namespace)
			}
		}
	}
	slices.Sort(named)
	return slices.DeleteFunc(slices.Compact(named), func(name string) bool { return name == "" })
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

// repositoryPath names a folder from the root of its repository, or else from the working directory.
func repositoryPath(dir string) string {
	if dir == "" {
		return ""
	}
	root, _ := os.Getwd() // without one, Rel fails below
	for above := dir; above != filepath.Dir(above); above = filepath.Dir(above) {
		if _, err := os.Lstat(filepath.Join(above, ".git")); err == nil {
			root = above
			break
		}
	}
	if relative, err := filepath.Rel(root, dir); err == nil {
		dir = relative
	}
	return filepath.ToSlash(dir)
}
