package standin_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
)

func parse(t *testing.T, documents ...string) []manifest.Doc {
	t.Helper()
	docs, err := manifest.Parse("objects.yaml", strings.Join(documents, "\n---\n"))
	if err != nil {
		t.Fatal(err)
	}
	return docs
}

func object(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s", apiVersion, kind, name, rest)
}

func role(kind, name, groups, resources, verbs string) string {
	return object("rbac.authorization.k8s.io/v1", kind, name,
		fmt.Sprintf("rules: [{apiGroups: [%s], resources: [%s], verbs: [%s]}]", groups, resources, verbs))
}

func binding(roleKind, role, subjectKind, subject string) string {
	return object("rbac.authorization.k8s.io/v1", "RoleBinding", role,
		fmt.Sprintf("roleRef: {kind: %s, name: %s}\nsubjects: [{kind: %s, name: %s}]", roleKind, role, subjectKind, subject))
}

// describe marks the stored version with a star.
func describe(crd *standin.CRD) string {
	text := fmt.Sprint(crd.Name, " ", crd.Spec.Names.Kind, " ", crd.Spec.Scope)
	for _, version := range crd.Spec.Versions {
		text += " " + version.Name
		if version.Storage {
			text += "*"
		}
	}
	return text
}

func TestForKind(t *testing.T) {
	for _, test := range []struct{ kind, beside, want string }{
		{kind: "Widget", want: "widgets.x.io Widget Namespaced v1*"},
		{kind: "Policy", want: "policies.x.io Policy Namespaced v1*"},
		{kind: "Gateway", want: "gateways.x.io Gateway Namespaced v1*"},
		{kind: "Prometheus", want: "prometheuses.x.io Prometheus Namespaced v1*"},
		{kind: "ClusterIssuer", want: "clusterissuers.x.io ClusterIssuer Cluster v1*"},
		{kind: "Cluster", want: "clusters.x.io Cluster Namespaced v1*"},
		{"Redis", role("Role", "r", "x.io", "redis", "get"), "redis.x.io Redis Namespaced v1*"},
		{"Redis", role("Role", "r", "y.io", "redis", "get"), "redises.x.io Redis Namespaced v1*"},
		{"Widget", object("x.io/v2", "Widget", "b", ""), "widgets.x.io Widget Namespaced v1* v2"},
		{"Widget", object("x.io/v1", "Widget", "b", ""), "widgets.x.io Widget Namespaced v1*"},
		{"Widget", object("y.io/v2", "Widget", "b", ""), "widgets.x.io Widget Namespaced v1*"},
	} {
		docs := parse(t, object("x.io/v1", test.kind, "a", ""), test.beside)
		if got := describe(standin.ForKind(schema.GroupKind{Group: "x.io", Kind: test.kind}, docs)); got != test.want {
			t.Errorf("got %s, want %s", got, test.want)
		}
	}
}

func TestForResource(t *testing.T) {
	for resource, want := range map[string]string{
		"widgets": "Widget Namespaced", "policies": "Policy Namespaced", "classes": "Class Namespaced", "boxes": "Box Namespaced",
		"patches": "Patch Namespaced", "meshes": "Mesh Namespaced", "clusterissuers": "Clusterissuer Cluster",
	} {
		want = resource + ".x.io " + want + " v1*"
		if got := describe(standin.ForResource(schema.GroupResource{Group: "x.io", Resource: resource})); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestDefined(t *testing.T) {
	const crd = "CustomResourceDefinition"
	got := standin.DefinedKinds(parse(t,
		object("apiextensions.k8s.io/v1", crd, "a", "spec: {group: x.io, scope: Namespaced, names: {kind: Widget}}"),
		object("apiextensions.k8s.io/v1", crd, "b", "spec: {group: x.io, scope: Cluster, names: {kind: Gadget}}"),
		object("x.io/v1", "Gizmo", "c", "spec: {group: x.io, scope: Cluster, names: {kind: Gizmo}}")))
	want := map[schema.GroupKind]bool{{Group: "x.io", Kind: "Widget"}: true, {Group: "x.io", Kind: "Gadget"}: false}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestNamedFor(t *testing.T) {
	widgets, bound := role("Role", "r", "x.io", "widgets", "list"), binding("Role", "r", "ServiceAccount", "hook")
	for name, test := range map[string]struct{ role, binding, want string }{
		"a role": {widgets, bound, "[widgets.x.io]"},
		"a cluster role": {
			role("ClusterRole", "r", "x.io, apps", "widgets", "list"),
			binding("ClusterRole", "r", "ServiceAccount", "hook"), "[widgets.x.io]",
		},
		"another account":            {widgets, binding("Role", "r", "ServiceAccount", "other"), "[]"},
		"a user of that name":        {widgets, binding("Role", "r", "User", "hook"), "[]"},
		"another kind of role":       {widgets, binding("ClusterRole", "r", "ServiceAccount", "hook"), "[]"},
		"wildcards and subresources": {role("Role", "r", "x.io, '*'", "'*', widgets/status", "list"), bound, "[]"},
		"a policy to use":            {role("Role", "r", "security.openshift.io", "securitycontextconstraints", "use"), bound, "[]"},
	} {
		var got []string
		for _, resource := range standin.CustomResourcesGrantedTo("hook", &manifest.Set{Docs: parse(t, test.role, test.binding)}) {
			got = append(got, resource.String())
		}
		if fmt.Sprint(got) != test.want {
			t.Errorf("%s: got %v, want %s", name, got, test.want)
		}
	}
}

func TestMayDefine(t *testing.T) {
	for document, want := range map[string]bool{
		role("ClusterRole", "r", "apiextensions.k8s.io", "customresourcedefinitions", "create"): true,
		role("ClusterRole", "r", "apiextensions.k8s.io", "customresourcedefinitions", "get"):    false,
		role("ClusterRole", "r", "'*'", "'*'", "'*'"):                                           true,
		role("ClusterRole", "r", "apps", "'*'", "'*'"):                                          false,
		binding("ClusterRole", "cluster-admin", "ServiceAccount", "hook"):                       true,
		binding("ClusterRole", "view", "ServiceAccount", "hook"):                                false,
	} {
		if got := standin.MayCreateCRDs(parse(t, document)); got != want {
			t.Errorf("got %v for:\n%s", got, document)
		}
	}
}
