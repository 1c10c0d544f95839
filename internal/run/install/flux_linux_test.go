package install_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/run/install"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

func newFlux(t *testing.T, spec string) *install.Flux {
	t.Helper()
	release := &helmv2.HelmRelease{ObjectMeta: metav1.ObjectMeta{Name: "shop", Namespace: "flux"}}
	must(t, yaml.UnmarshalStrict([]byte(spec), &release.Spec))
	return install.NewFlux(release)
}

// withChart returns the target with a chart that has one template and, if it is given, one CRD in crds/.
func withChart(t *testing.T, target install.Target, template string, crd ...string) install.Target {
	t.Helper()
	dir := t.TempDir()
	testfiles.Tree{
		"Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}", "templates/all.yaml": template,
		"crds/all.yaml": strings.Join(crd, ""),
	}.Write(t, dir)
	var err error
	target.Chart, err = chart.Load(scenario.Chart{Ref: dir})
	must(t, err)
	target.Rendered = objects(t, crd...)
	for i := range target.Rendered.Docs {
		target.Rendered.Docs[i].FromCRDs = true
	}
	return target
}

// neverReady is a Pod that no node takes.
const neverReady = `{apiVersion: v1, kind: Pod, metadata: {name: stuck},
  spec: {nodeSelector: {missing: label}, containers: [{name: main, image: example.com/main}]}}`

func TestFluxCreatesNewCRDsInAnUpgrade(t *testing.T) {
	t.Parallel()
	flux, target := newFlux(t, "{}"), newTarget(t)
	_, err := flux.Install(t.Context(), withChart(t, target, configMap("name: a")))
	must(t, err)
	group := target.Namespace + ".example.com"
	crd := fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: orders.%s},
  spec: {group: %[1]s, scope: Namespaced, names: {kind: Order, plural: orders},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, group)
	_, err = flux.Upgrade(t.Context(), withChart(t, target, "{apiVersion: "+group+"/v1, kind: Order, metadata: {name: a}}", crd))
	must(t, err)
}

func TestFluxAddsToTheVersionOfARebuiltChart(t *testing.T) {
	t.Parallel()
	for spec, want := range map[string]string{
		"sourceRef: {kind: GitRepository}":                               "v1.0.0",
		"sourceRef: {kind: HelmRepository}, reconcileStrategy: Revision": "v1.0.0",
		"sourceRef: {kind: GitRepository}, reconcileStrategy: Revision":  "v1.0.0-0123456789ab",
		"sourceRef: {kind: HelmRepository}, valuesFiles: [values.yaml]":  "v1.0.0-1",
	} {
		target := withChart(t, newTarget(t), configMap(`name: v{{ .Chart.Version | replace "+" "-" }} `))
		_, err := newFlux(t, "chart: {spec: {"+spec+"}}").Install(t.Context(), target)
		must(t, err)
		wantConfigMaps(t, target, want)
	}
}

func TestFluxRollsBackOverAnotherManager(t *testing.T) {
	t.Parallel()
	flux, target := newFlux(t, "{}"), withChart(t, newTarget(t), configMap("name: a", "data: {key: chart}"))
	_, err := flux.Install(t.Context(), target)
	must(t, err)
	_, err = flux.Upgrade(t.Context(), target)
	must(t, err)
	_, err = kubernetes.NewForConfigOrDie(shared.Config()).CoreV1().ConfigMaps(target.Namespace).Patch(t.Context(), "a",
		types.MergePatchType, []byte(`{"data": {"key": "other"}}`), metav1.PatchOptions{FieldManager: "other"})
	must(t, err)
	must(t, flux.Rollback(t.Context(), target))
}

func TestFluxWaitsInAnUpgradeAsItsOwnKeySays(t *testing.T) {
	t.Parallel()
	target := newTarget(t)
	_, err := newFlux(t, "{}").Install(t.Context(), withChart(t, target, configMap("name: a")))
	must(t, err)
	_, _ = kubernetes.NewForConfigOrDie(shared.Config()).CoreV1().ServiceAccounts(target.Namespace).Create(t.Context(),
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}, metav1.CreateOptions{}) // it may be there by now
	target = withChart(t, target, neverReady)
	_, err = newFlux(t, "upgrade: {disableWait: true}").Upgrade(t.Context(), target)
	must(t, err)
	target.Install.NoWait, target.Timeout = true, time.Second
	_, err = newFlux(t, "install: {disableWait: true}").Upgrade(t.Context(), target)
	wantError(t, err, "deadline exceeded")
}

func TestFluxTakesAnExpiredJobForDone(t *testing.T) {
	t.Parallel()
	target := withChart(t, newTarget(t), `{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {suspend: true,
  ttlSecondsAfterFinished: 0, template: {spec: {restartPolicy: Never, containers: [{name: main, image: example.com/main}]}}}}`)
	jobs := kubernetes.NewForConfigOrDie(shared.Config()).BatchV1().Jobs(target.Namespace)
	created, err := jobs.Watch(t.Context(), metav1.ListOptions{})
	must(t, err)
	defer created.Stop()
	deleted := make(chan error, 1)
	go func() {
		<-created.ResultChan()
		deleted <- jobs.Delete(t.Context(), "once", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)})
	}()
	_, err = newFlux(t, "{}").Install(t.Context(), target)
	must(t, err)
	must(t, <-deleted)
}
