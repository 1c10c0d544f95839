package guard

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/model/kube"
)

func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	u := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(text), u); err != nil {
		t.Fatal(err)
	}
	return u
}

func TestAdoptions(t *testing.T) {
	const (
		storage     = `accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}`
		ephemeral   = `volumes: [{name: scratch, ephemeral: {volumeClaimTemplate: {spec: {}}}}]`
		selector    = `selector: {matchLabels: {app: web}}`
		statefulSet = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: team}, spec: {replicas: 1,
			template: {spec: {` + ephemeral + `}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {` + storage + `}}]}}`
		pod        = `{apiVersion: v1, kind: Pod, metadata: {name: once}, spec: {` + ephemeral + `}}`
		deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {` + selector + `}}`
		daemonSet  = `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: web}, spec: {` + selector + `}}`
		job        = `{apiVersion: batch/v1, kind: Job, metadata: {name: web}}`
		service    = `{apiVersion: v1, kind: Service, metadata: {name: web}}`
		pvc        = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: files, namespace: team}, spec: {` + storage + `}}`
		pinnedPVC  = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: files}, spec: {volumeName: disk}}`
		webLabels  = `name: x, labels: {app: web}`
		spare      = `annotations: {pv.kubernetes.io/provisioned-by: local}`
	)
	core := func(kind, metadata string) string {
		return `{apiVersion: v1, kind: ` + kind + `, metadata: {` + metadata + `}}`
	}
	named := func(name string) string { return core("PersistentVolumeClaim", "name: "+name) }
	pv := func(metadata, spec string) string {
		return `{apiVersion: v1, kind: PersistentVolume, metadata: {name: disk, ` + metadata + `},
			spec: {accessModes: [ReadWriteOnce], capacity: {storage: 5Gi}, ` + spec + `}}`
	}
	for name, c := range map[string]struct {
		created, found string
		adopted        bool
	}{
		"the first ordinal":           {statefulSet, named("data-db-0"), true},
		"an ordinal past replicas":    {statefulSet, named("data-db-12"), true},
		"another StatefulSet's PVC":   {statefulSet, named("data-db-backup-0"), false},
		"a longer template name":      {statefulSet, named("old-data-db-0"), false},
		"a StatefulSet's ephemeral":   {statefulSet, named("db-3-scratch"), true},
		"a StatefulSet's pod":         {statefulSet, core("Pod", "name: db-1"), true},
		"a pod's ephemeral":           {pod, named("once-scratch"), true},
		"an orphaned ReplicaSet":      {deployment, `{apiVersion: apps/v1, kind: ReplicaSet, metadata: {` + webLabels + `}}`, true},
		"a pod beside a Deployment":   {deployment, core("Pod", webLabels), false},
		"an orphaned pod":             {daemonSet, core("Pod", webLabels), true},
		"a pod with a controller":     {daemonSet, core("Pod", webLabels+`, ownerReferences: [{controller: true}]`), false},
		"a Job with no selector":      {job, core("Pod", webLabels), false},
		"a Service's Endpoints":       {service, core("Endpoints", "name: web"), true},
		"a PV by name":                {pinnedPVC, pv("", ""), true},
		"a PV of the default class":   {pvc, pv("", "storageClassName: standard"), true},
		"a PV of another class":       {pvc, pv("", "storageClassName: archive"), false},
		"a PV reserved for the PVC":   {statefulSet, pv("", "claimRef: {namespace: team, name: data-db-0}"), true},
		"a PV reserved for another":   {pvc, pv("", "storageClassName: standard, claimRef: {namespace: team, name: other}"), false},
		"a released PV":               {pvc, pv("", "claimRef: {namespace: team, name: files, uid: u}"), false},
		"a provisioner's spare disk":  {pvc, pv(spare, "storageClassName: standard, persistentVolumeReclaimPolicy: Delete"), false},
		"a retained PV offered again": {pvc, pv(spare, "storageClassName: standard, persistentVolumeReclaimPolicy: Retain"), true},
	} {
		found := parse(t, c.found)
		adopted := slices.ContainsFunc(adoptionsBy(parse(t, c.created), "standard"), func(a adoption) bool {
			return a.kind == kube.ObjectKind(found) && a.matches(found)
		})
		if adopted != c.adopted {
			t.Errorf("%s: adopted is %v, want %v", name, adopted, c.adopted)
		}
	}
}

func TestDefaultClassAnnotations(t *testing.T) {
	for annotation, want := range map[string]string{
		`storageclass.kubernetes.io/is-default-class: "true"`:       "standard",
		`storageclass.beta.kubernetes.io/is-default-class: "true"`:  "standard",
		`storageclass.beta.kubernetes.io/is-default-class: "false"`: "",
	} {
		class := parse(t, `{apiVersion: storage.k8s.io/v1, kind: StorageClass,
			metadata: {name: standard, annotations: {`+annotation+`}}}`)
		if got := defaultClassAmong([]unstructured.Unstructured{*class}); got != want {
			t.Errorf("%s: the default class is %q, want %q", annotation, got, want)
		}
	}
}
