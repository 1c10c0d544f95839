//go:build argocd

package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/plan/standin"
	"github.com/lifecycle/lifecycle/internal/run/install"
	"github.com/lifecycle/lifecycle/internal/run/provoke"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// TestArgoCD takes each bundled scenario that has a hook through our Argo CD and through the real one. The real
// one gets the release's proxy as its destination, so both meet the same provocations and the same recorder.
// With -short it takes only the folders that are about hooks alone.
func TestArgoCD(t *testing.T) {
	needOwnNetwork(t)
	repository := t.TempDir()
	must(t, os.CopyFS(repository, os.DirFS("../../scenarios")))
	commitAll(t, repository)
	scenarios, err := scenario.Load([]string{repository}, scenario.Overrides{Installer: catalog.ArgoCD})
	must(t, err)

	options := Options{Cluster: cluster.Options{Type: cluster.Embedded, PullNever: true}, Timeout: time.Minute}
	ours, theirs := started(t, options), started(t, options)
	startArgoCD(t, theirs, "argocd-application-controller", "127.0.0.1:8082",
		"--redis", redis, "--repo-server", repositoryServer, "--repo-server-plaintext", "--loglevel", "warn")
	compared := 0
	for _, s := range scenarios {
		s.Probes = nil
		p, err := ours.Plan(t.Context(), s)
		must(t, err)
		if !isComparable(p) {
			continue
		}
		compared++
		t.Run(s.Name, func(t *testing.T) {
			t.Parallel()
			compareWithReal(t, p, ours, theirs, repository)
		})
	}
	if compared == 0 {
		t.Error("no scenario has a hook")
	}
}

func needOwnNetwork(t *testing.T) {
	interfaces, err := net.Interfaces()
	must(t, err)
	reachesOut := func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 }
	if slices.ContainsFunc(interfaces, reachesOut) {
		t.Fatal("Argo CD listens on every interface: run this in a network namespace, as make test-argocd does")
	}
}

// commitAll makes a folder a repository with one commit.
func commitAll(t *testing.T, repository string) {
	const commit = `cd "$0" && git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm all`
	must(t, exec.Command("sh", "-c", commit, repository).Run())
}

// isComparable reports whether a plan is one chart with a hook Job or Pod.
func isComparable(p *plan.Plan) bool {
	name := p.Scenario.Name
	// One that changes the cluster's own objects would have Argo CD's cluster replaced.
	if strings.HasPrefix(name, "default-account-") || p.Main.Chart == nil || p.IsStack() || p.Main.Objects == nil {
		return false
	}
	if testing.Short() && !regexp.MustCompile(`^(argocd-|hook-(acc|cre|job|needs|out))`).MatchString(name) {
		return false
	}
	return slices.ContainsFunc(p.Main.Objects.Docs, func(doc manifest.Doc) bool { return kube.IsAwaitedHook(doc.Unstructured) })
}

func compareWithReal(t *testing.T, p *plan.Plan, ours, theirs *Runner, repository string) {
	withReal := script.Base(p)
	withReal.Open = script.InOrder(withReal.Open, func(_ context.Context, l script.Lifecycle) error {
		r := l.Releases().Get(release.Main)
		simulated := r.Installer.(*install.ArgoCD)
		r.Installer = &realArgoCD{ArgoCD: simulated, runner: theirs, repository: repository, name: "app-" + rand.String(8)}
		return nil
	})
	through := func(h *Runner, steps script.Script) outcome {
		r, err := h.newPlanRun(p).recordLifecycle(t.Context(), "", steps)
		must(t, err)
		for _, phase := range r.Phases {
			if phase.Error != "" {
				t.Logf("real: %t, %s: %s", h == theirs, phase.Name, phase.Error)
			}
		}
		return outcomeOf(r)
	}
	got, want := through(ours, script.Base(p)), through(theirs, withReal)
	// Where its cache lags, the real one takes a post-delete hook that it has just made for done, and leaves it.
	for try := 1; try < 5 && !cmp.Equal(want, got); try++ {
		t.Logf("the real one runs again (-real +ours):\n%s", cmp.Diff(want, got))
		want = through(theirs, withReal)
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want.Troubles) > 0 {
		t.Errorf("(-real +ours):\n%s\n%q", diff, want.Troubles)
	}
}

const pollInterval = 50 * time.Millisecond

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// outcome is what is compared: the phases that failed, the hooks that ran in each, and what is left.
type outcome struct{ Failed, Ran, Left, Troubles []string }

func outcomeOf(r *record.Recording) (o outcome) {
	for _, p := range r.Phases {
		if p.Error != "" {
			o.Failed = append(o.Failed, string(p.Name))
		}
	}
	for _, gap := range r.Gaps {
		if gap.Blocking {
			o.Troubles = append(o.Troubles, gap.Message)
		}
	}
	indexed := index.New(r)
	for _, object := range r.Objects {
		if object.Party != record.PartyRelease || object.Link == record.LinkOwner || object.Link == record.LinkController {
			continue
		}
		name := strings.ReplaceAll(object.String(), r.Release.Namespace, "*")
		hook := object.Parent == "" && kube.IsJobOrPod(object.Ref) && kube.IsHook(kube.Metadata(object.State).Annotations)
		if hook {
			o.Ran = ordered.Add(o.Ran, fmt.Sprint(name, " in the ", indexed.PhaseAt(object.Created.At).Name))
		}
		// Argo CD deletes a failed delete hook and makes it again, so whether it is there is chance.
		if object.Survived() && (!hook || !slices.Contains(o.Failed, string(record.PhaseUninstall))) {
			o.Left = append(o.Left, name)
		}
	}
	slices.Sort(o.Ran)
	slices.Sort(o.Left)
	return o
}

const (
	argoNamespace    = "argocd"
	redis            = "127.0.0.1:6379"
	repositoryServer = "127.0.0.1:8081"
)

var applications = schema.GroupVersionResource{Group: kube.Application.Group, Version: "v1alpha1", Resource: "applications"}

// startArgoCD runs Redis, the repository server and a controller against a runner's cluster.
func startArgoCD(t *testing.T, h *Runner, controller, listensAt string, flags ...string) {
	config, ctx, dir := h.Config(), t.Context(), t.TempDir()
	typed, client := kubernetes.NewForConfigOrDie(config), dynamic.NewForConfigOrDie(config)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: argoNamespace}}
	_, err := typed.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})
	must(t, err)
	set, err := manifest.Load("testdata", []string{"testdata/argocd.yaml"})
	must(t, err)
	for _, kind := range []string{"Application", "ApplicationSet", "AppProject"} {
		crd := standin.ForKind(schema.GroupKind{Group: applications.Group, Kind: kind}, set.Docs)
		if kind == "ApplicationSet" {
			crd.Spec.Versions[0].Subresources = &apiextensionsv1.CustomResourceSubresources{
				Status: &apiextensionsv1.CustomResourceSubresourceStatus{},
			}
		}
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(crd)
		must(t, err)
		_, err = client.Resource(provoke.CRDResource).Create(ctx, &unstructured.Unstructured{Object: fields}, metav1.CreateOptions{})
		must(t, err)
	}
	for _, doc := range set.Docs {
		if doc.GetName() == "none" {
			continue // it only gives its CRD the version
		}
		resource := doc.GroupVersionKind().GroupVersion().WithResource(strings.ToLower(doc.GetKind()) + "s")
		must(t, wait.PollUntilContextTimeout(ctx, pollInterval, time.Minute, true, func(ctx context.Context) (bool, error) {
			_, err := client.Resource(resource).Namespace(argoNamespace).Create(ctx, doc.Unstructured, metav1.CreateOptions{})
			return err == nil, ignoreNotFound(err)
		}))
	}
	kubeconfig := filepath.Join(dir, "kubeconfig")
	must(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"c": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{
			"c": {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData, Token: config.BearerToken},
		},
		Contexts:       map[string]*clientcmdapi.Context{"c": {Cluster: "c", AuthInfo: "c", Namespace: argoNamespace}},
		CurrentContext: "c",
	}, kubeconfig))
	start := func(name, address string, command ...string) {
		log, err := os.Create(filepath.Join(dir, name+".log"))
		must(t, err)
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
		cmd.Env = append(os.Environ(), "ARGOCD_BINARY_NAME="+name, "KUBECONFIG="+kubeconfig, "HOME="+dir, "TMPDIR="+dir,
			"ARGOCD_GPG_ENABLED=false", "ARGOCD_SYNC_WAVE_DELAY=0")
		must(t, cmd.Start())
		t.Cleanup(func() {
			_, _, _ = cmd.Process.Kill(), cmd.Wait(), log.Close() // it ends with the signal's error
			text := testfiles.Read(t, log.Name())
			if t.Failed() {
				t.Logf("%s ends with:\n%s", name, text[max(0, len(text)-2000):])
			}
		})
		must(t, wait.PollUntilContextTimeout(ctx, pollInterval, time.Minute, true, func(context.Context) (bool, error) {
			connection, err := net.Dial("tcp", address)
			return err == nil && connection.Close() == nil, nil
		}))
	}
	start("redis", redis, "redis-server", "--bind", "127.0.0.1", "--save", "")
	start("argocd-repo-server", repositoryServer, "argocd",
		"--address", "127.0.0.1", "--metrics-address", "127.0.0.1", "--redis", redis, "--disable-tls")
	start(controller, listensAt, append([]string{"argocd"}, flags...)...)
}

// realArgoCD has the real one do the work. Ours only tells the harness what is a hook.
type realArgoCD struct {
	*install.ArgoCD
	runner           *Runner
	repository, name string
}

func (a *realArgoCD) apps() dynamic.ResourceInterface {
	return dynamic.NewForConfigOrDie(a.runner.Config()).Resource(applications).Namespace(argoNamespace)
}

// until waits for a state of the Application, which is nil once that is gone.
func (a *realArgoCD) until(
	ctx context.Context, limit time.Duration, reached func(*unstructured.Unstructured) (bool, error),
) error {
	apps := a.apps()
	return wait.PollUntilContextTimeout(ctx, 4*pollInterval, limit, true, func(ctx context.Context) (bool, error) {
		app, err := apps.Get(ctx, a.name, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return false, err
		}
		return reached(app)
	})
}

func (a *realArgoCD) patch(ctx context.Context, patch string) error {
	_, err := a.apps().Patch(context.WithoutCancel(ctx), a.name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	return ignoreNotFound(err)
}

func (a *realArgoCD) Install(ctx context.Context, t install.Target) (*manifest.Set, error) {
	access, err := json.Marshal(map[string]any{
		"bearerToken":     t.Config.BearerToken,
		"tlsClientConfig": map[string][]byte{"caData": t.Config.CAData},
	})
	if err != nil {
		return nil, err
	}
	if _, err := kubernetes.NewForConfigOrDie(a.runner.Config()).CoreV1().Secrets(argoNamespace).Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: a.name, Labels: map[string]string{"argocd.argoproj.io/secret-type": "cluster"}},
		StringData: map[string]string{"name": a.name, "server": t.Config.Host, "config": string(access)},
	}, metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	values, err := json.Marshal(t.Values)
	if err != nil {
		return nil, err
	}
	app := kube.Decode[unstructured.Unstructured](fmt.Appendf(nil, `{"apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
		"metadata": {"name": %q, "finalizers": ["resources-finalizer.argocd.argoproj.io"]},
		"spec": {"project": "default", "destination": {"server": %q, "namespace": %q},
			"source": {"repoURL": %q, "path": %q, "helm": {"releaseName": %q, "valuesObject": %s}}}}`,
		a.name, t.Config.Host, t.Namespace,
		"file://"+a.repository, strings.TrimPrefix(t.Dir, a.repository+"/"), t.Release.Release, values))
	if _, err := a.apps().Create(ctx, app, metav1.CreateOptions{}); err != nil {
		return nil, err
	}
	err = a.until(ctx, t.Timeout, func(app *unstructured.Unstructured) (bool, error) {
		status := kube.Field(app, "status", "sync", "status")
		if status == "" || status == "Unknown" { // it may not yet know the destination
			return false, a.patch(ctx, `{"metadata": {"annotations": {"argocd.argoproj.io/refresh": "normal"}}}`)
		}
		return true, a.patch(ctx, `{"operation": {"sync": {}}}`)
	})
	if err != nil {
		return nil, err
	}
	ended := func(app *unstructured.Unstructured) (bool, error) {
		switch phase := kube.Field(app, "status", "operationState", "phase"); phase {
		case "Failed", "Error":
			return true, errors.New(kube.Field(app, "status", "operationState", "message"))
		default:
			return phase == "Succeeded" && (t.Install.NoWait || kube.Field(app, "status", "health", "status") == "Healthy"), nil
		}
	}
	if err = a.until(ctx, t.Timeout, ended); wait.Interrupted(err) { // as a user would who sees it hang
		err = errors.Join(err, a.patch(ctx, `{"status": {"operationState": {"phase": "Terminating"}}}`),
			a.until(context.WithoutCancel(ctx), t.Timeout, ended))
	}
	return t.Rendered, err
}

func (a *realArgoCD) Uninstall(ctx context.Context, t install.Target) error {
	err := a.apps().Delete(ctx, a.name, metav1.DeleteOptions{})
	if err == nil {
		err = a.until(ctx, t.Timeout, func(app *unstructured.Unstructured) (bool, error) {
			if app == nil {
				return true, nil
			}
			conditions, _, _ := unstructured.NestedSlice(app.Object, "status", "conditions")
			if regexp.MustCompile(`hook\(s\) failed`).MatchString(fmt.Sprint(conditions)) {
				return true, fmt.Errorf("%v", conditions)
			}
			return false, nil
		})
	}
	return errors.Join(err, a.patch(ctx, `{"metadata": {"finalizers": null}}`),
		kubernetes.NewForConfigOrDie(a.runner.Config()).CoreV1().Secrets(argoNamespace).
			Delete(context.WithoutCancel(ctx), a.name, metav1.DeleteOptions{}))
}
