package standin_test

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
)

func TestShortNames(t *testing.T) {
	for _, test := range []struct{ name, command, granted, want string }{
		{"a usual one", "kubectl patch hr a", "helmreleases, helmrepositories", "hr"},
		{"an abbreviation", "kubectl delete ks,ks.x.io --all", "kustomizations, buckets", "ks"},
		{"of another group", "kubectl delete ks.y.io --all", "kustomizations", ""},
		{"one that fits two", "kubectl get bk", "backups, buckets", ""},
		{"a typo", "kubectl get helmrelase", "helmreleases", ""},
		{"another's full name", "kubectl get cluster", "clusterissuers, clusters", ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			pod := object("v1", "Pod", "p", "spec: {containers: [{args: ['"+test.command+"']}]}")
			set := &manifest.Set{Docs: parse(t, pod, role("Role", "r", "x.io", test.granted, "get"))}
			first, _, _ := strings.Cut(test.granted, ",")
			got := standin.ShortNames(schema.GroupResource{Group: "x.io", Resource: first}, set)
			if !slices.Equal(got, strings.Fields(test.want)) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestIsMisspelt(t *testing.T) {
	docs := parse(t, object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.x.io",
		"spec: {group: x.io, names: {plural: widgets}}"))
	for resource, want := range map[string]bool{
		"widget.x.io": true, "wigdets.x.io": true, "widgets.x.io": false, "widget.y.io": false, "backups.x.io": false,
	} {
		if got := standin.IsMisspelt(schema.ParseGroupResource(resource), docs); got != want {
			t.Errorf("%s: got %t", resource, got)
		}
	}
}
