//go:build argocd

package run

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/appset"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

// TestArgoCDApplicationSets gives the ApplicationSets of package appset's tests to the real controller, and compares the
// Applications that it makes with ours.
func TestArgoCDApplicationSets(t *testing.T) {
	needOwnNetwork(t)
	archive, err := txtar.ParseFile("../plan/gitops/appset/testdata/repository.txtar")
	must(t, err)
	files, err := txtar.FS(archive)
	must(t, err)
	repository := t.TempDir()
	must(t, os.CopyFS(repository, files))
	commitAll(t, repository)
	read := func(name string) string { return testfiles.Read(t, filepath.Join(repository, name)) }
	sets, err := manifest.Parse("sets.yaml", strings.ReplaceAll(read("sets.yaml"), "REPOSITORY", "file://"+repository))
	must(t, err)
	env := appset.Environment{Checkout: func(string, string) (string, error) { return repository, nil }}
	must(t, yaml.Unmarshal([]byte(read("cluster.yaml")), &env.Cluster))

	h := started(t, Options{Cluster: cluster.Options{Type: cluster.Embedded, PullNever: true}})
	startArgoCD(t, h, "argocd-applicationset-controller", "127.0.0.1:8085",
		"--argocd-repo-server", repositoryServer, "--repo-server-plaintext", "--probe-addr", "127.0.0.1:8085")
	registerCluster(t, h, env.Cluster)

	client := dynamic.NewForConfigOrDie(h.Config())
	ours := map[string]any{}
	for _, set := range sets {
		resource := applications.GroupVersion().WithResource("applicationsets")
		_, err := client.Resource(resource).Namespace(argoNamespace).Create(t.Context(), set.Unstructured, metav1.CreateOptions{})
		must(t, err)
		body, err := set.MarshalJSON()
		must(t, err)
		expansion, err := appset.Expand(kube.Decode[struct{ Spec appset.Spec }](body).Spec, argoNamespace, env)
		must(t, err)
		for _, app := range expansion.Applications {
			ours[app.GetName()] = comparedFields(t, app.Unstructured)
		}
	}

	theirs := map[string]any{}
	err = wait.PollUntilContextTimeout(t.Context(), 4*pollInterval, time.Minute, true, func(ctx context.Context) (bool, error) {
		list, err := client.Resource(applications).Namespace(argoNamespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return false, err
		}
		owners := map[string]bool{}
		for _, app := range list.Items {
			theirs[app.GetName()] = comparedFields(t, &app)
			owners[app.GetOwnerReferences()[0].Name] = true
		}
		return len(owners) == len(sets) && len(theirs) >= len(ours), nil
	})
	if diff := cmp.Diff(theirs, ours); diff != "" || err != nil {
		t.Errorf("%v (-real +ours):\n%s", err, diff)
	}
}

// registerCluster creates the Secret by which Argo CD knows a cluster. Nothing connects to it.
func registerCluster(t *testing.T, h *Runner, c appset.Cluster) {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "cluster", Labels: c.Labels, Annotations: c.Annotations},
		StringData: map[string]string{"name": c.Name, "server": "https://kubernetes.default.svc", "config": "{}"},
	}
	secret = secret.DeepCopy()
	secret.Labels["argocd.argoproj.io/secret-type"] = "cluster"
	secrets := kubernetes.NewForConfigOrDie(h.Config()).CoreV1().Secrets(argoNamespace)
	_, err := secrets.Create(t.Context(), secret, metav1.CreateOptions{})
	must(t, err)
}

// comparedFields returns what a template can set in an Application, as YAML.
func comparedFields(t *testing.T, app *unstructured.Unstructured) string {
	text, err := yaml.Marshal([]any{app.GetLabels(), app.GetAnnotations(), app.GetFinalizers(), app.Object["spec"]})
	must(t, err)
	return string(text)
}
