package repair

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
)

const pvcInDefault = `apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Release.Name }}-data
  namespace: default
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
`

func TestNoRepairMovesAPVC(t *testing.T) {
	const needsCluster = `{{- if not (lookup "v1" "Namespace" "" "kube-system") }}{{ fail "no cluster" }}{{ end }}` + "\n"
	enter(t, tree{
		"shop/Chart.yaml": chart("shop"), "shop/templates/pvc.yaml": pvcInDefault,
		"live/Chart.yaml": chart("live"), "live/templates/pvc.yaml": needsCluster + pvcInDefault,
	})
	const harm = "the upgrade would delete PersistentVolumeClaim/shop-data"
	ran := lifecycle(t, 1, "run shop --output out").out
	judgedAgain := lifecycle(t, 1, "check out/recordings/shop.json").out
	for _, out := range []string{ran, judgedAgain} {
		out = strings.Join(strings.Fields(out), " ")
		contains(t, out, harm, "that is a migration")
		if strings.Contains(out, "can repair") {
			t.Errorf("it counts as fixable:\n%s", out)
		}
	}

	// Only the repair probe can tell for the chart that does not render without a cluster.
	got := lifecycle(t, 1, "fix shop live")
	equal(t, got.out, "")
	contains(t, got.err, harm, "taken back, since the upgrade deleted PersistentVolumeClaim/live-data")
}

// lastingHooks are a namespaced and a cluster-scoped object that stay after the uninstall.
const lastingHooks = `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-{{ .Chart.Name }}
  namespace: {{ .Values.namespaceOverride | default .Release.Namespace }}
  annotations: {helm.sh/hook: pre-install}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ .Release.Namespace }}-{{ .Release.Name }}-{{ .Chart.Name }}
  annotations: {helm.sh/hook: pre-install}
value: 1
`

// renderUmbrella returns all that the chart "umbrella" renders without a cluster, as under Argo CD.
func renderUmbrella(t *testing.T, values string, apis ...string) string {
	t.Helper()
	umbrella, err := loader.Load("umbrella")
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := chartutil.ReadValues([]byte(values))
	if err != nil {
		t.Fatal(err)
	}
	capabilities := chartutil.DefaultCapabilities.Copy()
	capabilities.APIVersions = slices.Concat(capabilities.APIVersions, apis)
	capabilities.KubeVersion = chartutil.KubeVersion{Version: "v1.31.2-eks-1", Major: "1", Minor: "31+"}
	options := chartutil.ReleaseOptions{Name: strings.Repeat("r", 53), Namespace: "tenant"}
	top, err := chartutil.ToRenderValues(umbrella, parsed, options, capabilities)
	if err != nil {
		t.Fatal(err)
	}
	files, err := engine.Render(umbrella, top)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(slices.Collect(maps.Values(files)), "\n---\n")
}

func TestTheAddedHookSuitsOtherPlatforms(t *testing.T) {
	enter(t, tree{
		"umbrella/Chart.yaml":          chart("umbrella"),
		"umbrella/charts/a/Chart.yaml": chart("a"), "umbrella/charts/a/templates/hooks.yaml": lastingHooks,
		"umbrella/charts/b/Chart.yaml": chart("b"), "umbrella/charts/b/templates/hooks.yaml": lastingHooks,
	})
	lifecycle(t, 0, "fix umbrella/charts/a umbrella/charts/b --write")
	lifecycle(t, 0, "run umbrella --installer flux")
	lifecycle(t, 0, "run umbrella --installer argocd")

	plain := renderUmbrella(t, "")
	contains(t, plain, "runAsUser: 65534", "image: registry.k8s.io/kubectl:v1.31.0")
	var jobs []string
	for _, match := range regexp.MustCompile(`kind: Job\nmetadata:\n  name: (\S{1,63})\n`).FindAllStringSubmatch(plain, -1) {
		jobs = append(jobs, match[1])
	}
	slices.Sort(jobs)
	if len(slices.Compact(jobs)) != 4 {
		t.Errorf("want four Jobs with different names of at most 63 characters, got %q", jobs)
	}
	if !regexp.MustCompile(`kind: ClusterRole\nmetadata:\n  name: \S+\nrules:`).MatchString(plain) {
		t.Errorf("the ClusterRole is a hook under Argo CD:\n%s", plain)
	}
	if strings.Contains(renderUmbrella(t, "", "security.openshift.io/v1"), "runAsUser") {
		t.Error("the hook names a user on OpenShift")
	}
	contains(t, renderUmbrella(t, "global: {imageRegistry: mirror.example, imagePullSecrets: [login]}"),
		"image: mirror.example/kubectl:v1.31.0", `- name: "login"`)
	contains(t, renderUmbrella(t, "a: {namespaceOverride: other, removeLeftovers: {image: own}}"),
		"--namespace=other", `image: "own"`)
	off := renderUmbrella(t, "{a: {removeLeftovers: {enabled: false}}, b: {removeLeftovers: {enabled: false}}}")
	if strings.Contains(off, "remove-leftovers") {
		t.Errorf("the hook cannot be turned off:\n%s", off)
	}
}

func TestAHookForASubchartFollowsItsValues(t *testing.T) {
	enter(t, tree{
		"umbrella/Chart.yaml":                    chart("umbrella"),
		"umbrella/charts/a/Chart.yaml":           chart("a"),
		"umbrella/templates/NOTES.txt":           "",
		"umbrella/charts/a/values.yaml":          "hooks: true",
		"umbrella/charts/a/templates/hooks.yaml": "{{- if .Values.hooks }}\n" + lastingHooks + "{{- end }}\n",
	})
	lifecycle(t, 0, "fix umbrella --write")
	contains(t, renderUmbrella(t, "a: {namespaceOverride: other}"), "--namespace=other", "configmaps/"+strings.Repeat("r", 53)+"-a")
	equal(t, strings.Contains(renderUmbrella(t, "a: {hooks: false}"), "kind:"), false)
}
