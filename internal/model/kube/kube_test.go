package kube

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/pkg/record"
)

func object(t *testing.T, text string) (*unstructured.Unstructured, json.RawMessage) {
	t.Helper()
	raw, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return &unstructured.Unstructured{Object: *Decode[map[string]any](raw)}, raw
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestHookOfReadsAnnotationsAsHelmDoes(t *testing.T) {
	u, _ := object(t, `metadata: {annotations: {helm.sh/hook: " Pre-Delete,test-success", helm.sh/hook-weight: first}}`)
	equal(t, HookOf(u), &record.Hook{Events: []string{"pre-delete", "test"}, DeletePolicies: []string{}})
	equal(t, DeletePolicies(HookOf(u)), []string{"before-hook-creation"})
	equal(t, []int{CompareHooks(-1, "b", 0, "a"), CompareHooks(0, "b", 0, "a"), CompareHooks(0, "a", 0, "a")}, []int{-1, 1, 0})
}

func TestAnAddOnsFinalizerIsNotTheControlPlanes(t *testing.T) {
	equal(t, IsControlPlaneFinalizer("kubernetes.io/pv-protection"), true)
	equal(t, IsControlPlaneFinalizer("snapshot.storage.kubernetes.io/volumesnapshot-bound-protection"), false)
}

func TestAWorkloadsPod(t *testing.T) {
	u, raw := object(t, `{apiVersion: batch/v1, kind: CronJob, spec: {jobTemplate: {spec: {template: {spec: {
		serviceAccount: old, imagePullSecrets: [{name: pull}],
		volumes: [{name: a, projected: {sources: [{configMap: {name: kube-root-ca.crt}}, {secret: {name: tls, optional: true}}]}}],
		containers: [{command: [sh, -c], args: [run], env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: a}}}]}]}}}}}}`)
	spec := PodSpec(RefOf(u), raw)
	equal(t, spec, &PodTemplate(u).Spec)
	equal(t, CommandText(spec), "sh\n-c\nrun")
	equal(t, UserNameOf(ServiceAccountOf("shop", spec)), "system:serviceaccount:shop:old")
	equal(t, PodDependencies("shop", spec), []Dependency{
		{Ref: RefTo(Secret, "shop", "tls"), Optional: true},
		{Ref: RefTo(ConfigMap, "shop", "settings"), Key: "a"},
		{Ref: RefTo(Secret, "shop", "pull"), PullSecret: true},
	})
	equal(t, PodSpec(RefTo(Secret, "", "a"), raw), nil)
}

func TestBackendServices(t *testing.T) {
	const service = "service: {namespace: shop, name: api}"
	for kind, text := range map[schema.GroupKind]string{
		MutatingWebhooks: "webhooks: [{clientConfig: {" + service + "}}, {clientConfig: {" + service + "}}, {clientConfig: {url: x}}]",
		APIService:       "spec: {" + service + "}",
		CRD:              "spec: {conversion: {webhook: {clientConfig: {" + service + "}}}}",
	} {
		_, raw := object(t, text)
		equal(t, BackendServices(RefTo(kind, "", "a"), raw), []record.Ref{RefTo(Service, "shop", "api")})
	}
}

func TestDifferences(t *testing.T) {
	_, before := object(t, `{metadata: {resourceVersion: "1", labels: {a.io/b: c}},
		spec: {taints: [{key: a}, {key: b}], containers: [{name: x, image: i}]}}`)
	_, after := object(t, `{metadata: {resourceVersion: "2"},
		spec: {taints: [{key: c}, {key: a}], containers: [{name: x, image: j}]}, status: {a: b}}`)
	equal(t, Differences(before, after), []record.Difference{
		{Field: "metadata.labels[a.io/b]", Old: `"c"`}, {Field: "spec.containers[x].image", Old: `"i"`, New: `"j"`},
		{Field: "spec.taints", Old: `{"key":"b"}`}, {Field: "spec.taints", New: `{"key":"c"}`},
	})
}

func TestQuotaLimits(t *testing.T) {
	for name, want := range map[corev1.ResourceName]string{
		"requests.storage": "persistentvolumeclaims", "limits.memory": "pods", "requests.ephemeral-storage": "pods",
		"secrets": "secrets", "count/jobs.batch": "jobs.batch",
	} {
		for _, resource := range []string{"persistentvolumeclaims", "pods", "secrets", "jobs.batch"} {
			quota := &corev1.ResourceQuota{Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{name: {}}}}
			if got := QuotaLimits(quota, schema.ParseGroupResource(resource)); got != (resource == want) {
				t.Errorf("%s limits %s: %t", name, resource, got)
			}
		}
	}
}
