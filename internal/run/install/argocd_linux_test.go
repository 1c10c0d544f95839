package install_test

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/run/install"
)

// application syncs one version of some objects after the other. It tracks only ConfigMaps.
type application struct {
	install.ArgoCD
	t      *testing.T
	target install.Target
}

func newApplication(t *testing.T, options ...string) *application {
	a := &application{ArgoCD: install.ArgoCD{Application: "shop", Options: options}, t: t, target: newTarget(t)}
	a.target.Live = func(ctx context.Context) (live []*unstructured.Unstructured, _ error) {
		list, err := a.configMaps().List(ctx, metav1.ListOptions{})
		for i := range list.Items {
			live = append(live, &list.Items[i])
		}
		return live, err
	}
	return a
}

func (a *application) configMaps() dynamic.ResourceInterface {
	resource := schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}
	return dynamic.NewForConfigOrDie(shared.Config()).Resource(resource).Namespace(a.target.Namespace)
}

func (a *application) sync(documents ...string) error {
	a.target.Rendered = a.Track(objects(a.t, documents...), a.target.Namespace)
	_, err := a.Install(a.t.Context(), a.target)
	return err
}

// afterEachWrite calls a function with the method of each write and the last part of its path.
func (a *application) afterEachWrite(call func(request string)) {
	a.target.Config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method != http.MethodGet {
				defer call(r.Method + " " + path.Base(r.URL.Path))
			}
			return next.RoundTrip(r)
		})
	})
}

func withOptions(options string) string {
	return fmt.Sprintf("name: a, annotations: {%s: %q}", kube.SyncOptionsAnnotation, options)
}

func TestArgoCDChangesAnImmutableFieldOnlyByForce(t *testing.T) {
	for _, test := range []struct{ ofApplication, ofObject, err string }{
		{"", "", "immutable"},
		{"Force=true", "", "immutable"},
		{"", "Force=true", ""},
		{"Replace=true", "", "immutable"},
		{"Replace=true", "Force=true", ""},
		{"ServerSideApply=true", "Force=true", "immutable"},
		{"ServerSideApply=true", "Force=true,ServerSideApply=false", ""},
	} {
		t.Run(test.ofApplication+"/"+test.ofObject, func(t *testing.T) {
			app := newApplication(t, test.ofApplication)
			must(t, app.sync(configMap(withOptions(test.ofObject), "immutable: true", "data: {key: old}")))
			wantError(t, app.sync(configMap(withOptions(test.ofObject), "immutable: true", "data: {key: new}")), test.err)
			live, err := app.configMaps().Get(t.Context(), "a", metav1.GetOptions{})
			must(t, err)
			if got := kube.Field(live, "data", "key"); (got == "new") != (test.err == "") {
				t.Errorf("the key is %q", got)
			}
		})
	}
}

func TestArgoCDReplaceWipesWhatOthersWrote(t *testing.T) {
	for option, want := range map[string]string{"Replace=true": "", "ServerSideApply=true": "kept", "": "kept"} {
		app := newApplication(t, option)
		must(t, app.sync(configMap("name: a")))
		patch := []byte(`{"data": {"theirs": "kept"}}`)
		_, err := app.configMaps().Patch(t.Context(), "a", "application/merge-patch+json", patch, metav1.PatchOptions{})
		must(t, err)
		must(t, app.sync(configMap("name: a", "data: {ours: new}")))
		live, err := app.configMaps().Get(t.Context(), "a", metav1.GetOptions{})
		must(t, err)
		if got := kube.Field(live, "data", "theirs"); got != want {
			t.Errorf("with %q the other's key is %q, want %q", option, got, want)
		}
	}
}

func TestArgoCDRemakesABindingForAnotherRole(t *testing.T) {
	const binding = "apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nmetadata: {name: a}\n" +
		"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %s}"
	for option, want := range map[string]string{"": "", "ServerSideApply=true": "roleRef"} {
		app := newApplication(t, option)
		must(t, app.sync(fmt.Sprintf(binding, "view")))
		wantError(t, app.sync(fmt.Sprintf(binding, "edit")), want)
	}
}

func inWave(name string, wave int, more ...string) string {
	return configMap(fmt.Sprintf("name: %s, annotations: {%s: '%d'}, %s", name, kube.WaveAnnotation, wave, strings.Join(more, ", ")))
}

func TestArgoCDPrunesInReverseWaves(t *testing.T) {
	for option, want := range map[string]string{
		"":               "DELETE late, POST configmaps, DELETE early",
		"PruneLast=true": "POST configmaps, DELETE early, DELETE late",
		"Prune=false":    "POST configmaps",
	} {
		app := newApplication(t, option, "PrunePropagationPolicy=background")
		must(t, app.sync(inWave("early", 1), inWave("late", 3)))
		var writes []string
		app.afterEachWrite(func(request string) { writes = append(writes, request) })
		must(t, app.sync(inWave("new", 2)))
		if got := strings.Join(writes, ", "); got != want {
			t.Errorf("with %q: %s, want %s", option, got, want)
		}
	}
}

func TestArgoCDWaitsForAPrunedObjectOnlyBetweenWaves(t *testing.T) {
	for wave, want := range map[int]string{0: "", 1: "waiting for ConfigMap/held to be gone"} {
		app := newApplication(t)
		must(t, app.sync(inWave("held", 0, "finalizers: [example.com/held]")))
		app.target.Timeout = time.Second
		wantError(t, app.sync(inWave("new", wave)), want)
	}
}

func TestArgoCDKeepsTheLastOfARepeatedObject(t *testing.T) {
	set := objects(t, configMap("name: a", "data: {from: first}"), configMap("name: a, namespace: shop", "data: {from: last}"))
	docs := (&install.ArgoCD{}).Track(set, "shop").Docs
	if len(docs) != 1 || kube.Field(docs[0].Unstructured, "data", "from") != "last" {
		t.Errorf("got %v", docs)
	}
}

func TestArgoCDNeedsEveryKindFromTheStart(t *testing.T) {
	const crd = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.GROUP, annotations: {api-approved.kubernetes.io: "APPROVAL"}}
spec:
  group: GROUP
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`
	const widget = "apiVersion: GROUP/v1\nkind: Widget\nmetadata: {name: w, annotations: {helm.sh/hook: post-install}}"
	for name, test := range map[string]struct{ option, approval, err string }{
		"an operator makes the CRD": {err: "Widget/w: widgets.GROUP was not served when the sync began"},
		"the dry run is skipped":    {option: kube.SkipDryRunOption},
		"the CRD is a stand-in":     {approval: "unapproved, a stand-in"},
	} {
		t.Run(name, func(t *testing.T) {
			app := newApplication(t, test.option)
			fill := strings.NewReplacer("GROUP", app.target.Namespace+".example.com", "APPROVAL", test.approval).Replace
			operator := newTarget(t)
			operator.Rendered = objects(t, fill(crd), strings.Replace(fill(widget), "name: w", "name: served", 1))
			app.afterEachWrite(func(request string) {
				if request == "POST configmaps" {
					_, err := (&install.Apply{}).Install(t.Context(), operator)
					must(t, err)
				}
			})
			wantError(t, app.sync(configMap("name: operator"), fill(widget)), fill(test.err))
		})
	}
}
