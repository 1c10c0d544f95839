package install_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/run/install"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var errCutOff = errors.New("cut off")

// cutAfter returns a context that ends as soon as the API server has applied the named object.
func cutAfter(t *testing.T, target *install.Target, name string) context.Context {
	ctx, cancel := context.WithCancelCause(t.Context())
	t.Cleanup(func() { cancel(nil) })
	target.Config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodPatch && path.Base(r.URL.Path) == name {
				defer cancel(errCutOff)
			}
			return next.RoundTrip(r)
		})
	})
	return ctx
}

func objects(t *testing.T, documents ...string) *manifest.Set {
	t.Helper()
	docs, err := manifest.Parse("objects.yaml", strings.Join(documents, "\n---\n"))
	must(t, err)
	return &manifest.Set{Docs: docs}
}

func configMap(metadata string, fields ...string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {%s}\n%s", metadata, strings.Join(fields, "\n"))
}

func TestApplyUninstallsWhatItApplied(t *testing.T) {
	a, b, c := configMap("name: a"), configMap("name: b"), configMap("name: c")
	for name, test := range map[string]struct {
		// older, if set, is installed first, and objects are then an upgrade.
		older, objects       []string
		cutAfter, err        string
		applied, uninstalled string
	}{
		"an install":       {objects: []string{a, b}, applied: "a b"},
		"a generated name": {objects: []string{configMap("generateName: job-")}, applied: "job-"},
		"an install with a refused object": {
			objects: []string{a, configMap("name: NOT_A_NAME"), c}, err: "ConfigMap/NOT_A_NAME: ", applied: "a c",
		},
		"an install that is cut off":      {objects: []string{a, b, c}, cutAfter: "b", err: "cut off", applied: "a b"},
		"an install cut off at its end":   {objects: []string{a, b}, cutAfter: "b", err: "cut off", applied: "a b"},
		"an upgrade that drops an object": {older: []string{a, b}, objects: []string{b, c}, applied: "a b c", uninstalled: "a"},
		"an upgrade cut off before the old": {
			older: []string{b}, objects: []string{a, b, c}, cutAfter: "a", err: "cut off", applied: "a b",
		},
		"an upgrade with a refused change": {
			older:   []string{configMap("name: a", "immutable: true", "data: {key: old}")},
			objects: []string{configMap("name: a", "immutable: true", "data: {key: new}"), b}, err: "immutable", applied: "a b",
		},
	} {
		t.Run(name, func(t *testing.T) {
			target, installer := newTarget(t), &install.Apply{}
			deploy := installer.Install
			if test.older != nil {
				target.Rendered = objects(t, test.older...)
				_, err := installer.Install(t.Context(), target)
				must(t, err)
				deploy = installer.Upgrade
			}
			target.Rendered = objects(t, test.objects...)
			ctx := cutAfter(t, &target, test.cutAfter)
			_, err := deploy(ctx, target)
			wantError(t, err, test.err)
			wantConfigMaps(t, target, test.applied)

			must(t, installer.Uninstall(t.Context(), target))
			wantConfigMaps(t, target, test.uninstalled)
		})
	}
}

func TestApplyTakesOnlyInstallHooks(t *testing.T) {
	for want, options := range map[string]scenario.Install{"ordinary post-install pre-install": {}, "ordinary": {NoHooks: true}} {
		target := newTarget(t)
		target.Install, target.Rendered = options, objects(t, configMap("name: ordinary"))
		for _, event := range []string{"pre-install", "post-install", "pre-delete", "test"} {
			hook := objects(t, configMap("name: "+event)).Docs[0]
			hook.Hook = &record.Hook{Events: []string{event}}
			target.Rendered.Docs = append(target.Rendered.Docs, hook)
		}
		_, err := (&install.Apply{}).Install(t.Context(), target)
		must(t, err)
		wantConfigMaps(t, target, want)
	}
}

func TestApplyCreatesNamespacesAndCRDsFirst(t *testing.T) {
	target := newTarget(t)
	target.Rendered = objects(t, strings.ReplaceAll(`
apiVersion: UNIQUE.example.com/v1
kind: Widget
metadata: {name: w, namespace: UNIQUE-own}
---
apiVersion: v1
kind: Namespace
metadata: {name: UNIQUE-own}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.UNIQUE.example.com}
spec:
  group: UNIQUE.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`, "UNIQUE", target.Namespace))
	_, err := (&install.Apply{}).Install(t.Context(), target)
	must(t, err)
}

func TestApplyNamesWhatItWaitedFor(t *testing.T) {
	target, installer := newTarget(t), &install.Apply{}
	target.Timeout, target.Uninstall.Wait = time.Millisecond, true
	target.Rendered = objects(t, `
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, finalizers: [example.com/held]}
spec: {storageClassName: absent, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}`)
	_, err := installer.Install(t.Context(), target)
	wantError(t, err, "timed out after 1ms waiting for PersistentVolumeClaim/data to be ready")
	wantError(t, installer.Uninstall(t.Context(), target), "timed out after 1ms waiting for PersistentVolumeClaim/data to be gone")
}
