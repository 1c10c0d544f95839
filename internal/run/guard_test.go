package run

import (
	"context"
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// someoneElse creates objects on a cluster that a runner takes for an existing one.
type someoneElse struct{ client dynamic.Interface }

// create creates an object, and at the end of the test checks that nothing has deleted or adopted it.
func (s someoneElse) create(t *testing.T, resource, text string) {
	t.Helper()
	u := &unstructured.Unstructured{}
	must(t, yaml.Unmarshal([]byte(text), u))
	gvr := schema.FromAPIVersionAndKind(u.GetAPIVersion(), "").GroupVersion().WithResource(resource)
	client, ctx := s.client.Resource(gvr).Namespace(u.GetNamespace()), context.Background()
	made, err := client.Create(ctx, u, metav1.CreateOptions{})
	must(t, err)
	t.Cleanup(func() {
		now, err := client.Get(ctx, u.GetName(), metav1.GetOptions{})
		must(t, err)
		if now.GetUID() != made.GetUID() || now.GetDeletionTimestamp() != nil || len(now.GetOwnerReferences()) > 0 {
			t.Errorf("%s was deleted or adopted", u.GetName())
		}
		now.SetFinalizers(nil)
		_, _ = client.Update(ctx, now, metav1.UpdateOptions{}) // it only hastens the deletion
		must(t, client.Delete(ctx, u.GetName(), metav1.DeleteOptions{}))
	})
}

func (s someoneElse) createPVC(t *testing.T, name string) {
	t.Helper()
	s.create(t, "persistentvolumeclaims", `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: `+name+`, namespace: team},
		spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}`)
}

func (s someoneElse) createConfigMap(t *testing.T, metadata string) {
	t.Helper()
	s.create(t, "configmaps", `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: team, `+metadata+`}}`)
}

func TestOthersObjectsAreSafeOnAnExistingCluster(t *testing.T) {
	t.Parallel()
	admin := started(t, embedded).Config()
	other := someoneElse{dynamic.NewForConfigOrDie(admin)}
	other.create(t, "namespaces", `{apiVersion: v1, kind: Namespace, metadata: {name: team}}`)
	h := asExisting(t, admin)
	expectRefusal := func(t *testing.T, installer, want string) {
		t.Helper()
		s := load(t, "existing/stateful")
		s.Installer = installer
		p, err := h.Plan(t.Context(), s)
		must(t, err)
		_, err = h.Run(t.Context(), p)
		expectMention(t, []string{fmt.Sprint(err)}, want)
	}
	runWhile := func(t *testing.T, name string, meanwhile func()) *record.Recording {
		t.Helper()
		p := planCase(t, h, name)
		p.BeforeUninstall = func(context.Context, plan.Live) error {
			meanwhile()
			return nil
		}
		r, err := h.Run(t.Context(), p)
		must(t, err)
		return r
	}

	t.Run("a PVC under every installer", func(t *testing.T) {
		other.createPVC(t, "data-app-7")
		for _, installer := range catalog.InstallerNames() {
			expectRefusal(t, installer, "PersistentVolumeClaim/data-app-7 is already on the cluster")
		}
	})
	t.Run("Helm's marks", func(t *testing.T) {
		other.createConfigMap(t, `name: kept, annotations: {meta.helm.sh/release-name: app, meta.helm.sh/release-namespace: team}`)
		expectRefusal(t, catalog.Helm, "ConfigMap/kept is already on the cluster")
	})
	t.Run("Argo CD's mark", func(t *testing.T) {
		other.createConfigMap(t, `name: tracked, annotations: {argocd.argoproj.io/tracking-id: "team_app:/ConfigMap:team/tracked"}`)
		expectRefusal(t, catalog.ArgoCD, "ConfigMap/tracked is already on the cluster")
	})
	t.Run("a PVC that only a probe's release would adopt", func(t *testing.T) {
		other.createPVC(t, "data-app-2-0")
		s := load(t, "existing/stateful")
		s.Probes = []record.Probe{record.ProbeNeighbour}
		p, err := h.Plan(t.Context(), s)
		must(t, err)
		r, err := h.Run(t.Context(), p)
		must(t, err)
		expectMention(t, expect(t, r, judge.Pass).Unchecked, "PersistentVolumeClaim/data-app-2-0 is already on the cluster")
	})
	t.Run("an object that takes a hook's name meanwhile", func(t *testing.T) {
		result := judge.Judge(runWhile(t, "existing/late-hook", func() { other.createConfigMap(t, "name: late") }), judge.Error)
		expectInconclusive(t, result, "ConfigMap/late is already on the cluster")
	})
	t.Run("a custom resource of a CRD that Helm would delete", func(t *testing.T) {
		r := runWhile(t, "existing/templated-crd", func() {
			other.create(t, "gadgets", `{apiVersion: example.com/v1, kind: Gadget, metadata: {name: theirs}}`)
		})
		expectInconclusive(t, judge.Judge(r, judge.Error), "others have come to use it: Gadget/theirs")
	})
}

func expectInconclusive(t *testing.T, result judge.Result, reason string) {
	t.Helper()
	if result.Verdict != judge.Inconclusive {
		t.Errorf("the verdict is %s, with the findings %+v", result.Verdict, result.Findings)
	}
	expectMention(t, result.Reasons, reason)
}
