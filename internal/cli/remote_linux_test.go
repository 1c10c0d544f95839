package cli

import (
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	ociserver "github.com/google/go-containerregistry/pkg/registry"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/registry"
	"helm.sh/helm/v3/pkg/repo"

	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

// TestMain has the process trust httptest's certificate. That can only be done
// before the system's roots are first loaded.
func TestMain(m *testing.M) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	file, err := os.CreateTemp("", "certificate")
	if err == nil {
		err = errors.Join(pem.Encode(file, &pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			file.Close(), os.Setenv("SSL_CERT_FILE", file.Name()))
	}
	if err != nil {
		log.Fatal(err)
	}
	code := m.Run()
	if err := os.Remove(file.Name()); err != nil {
		log.Fatal(err)
	}
	os.Exit(code)
}

const user, password = "maintainer", "opensesame"

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// serveCharts starts a registry and a chart repository behind one login. Both
// have shop 1.0.0, which can leak, and 2.0.0, which cannot.
func serveCharts(t *testing.T, dir string) *httptest.Server {
	served := t.TempDir()
	mux := http.NewServeMux()
	mux.Handle("/v2/", ociserver.New(ociserver.Logger(log.New(io.Discard, "", 0))))
	mux.Handle("/", http.FileServer(http.Dir(served)))
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if u, p, _ := r.BasicAuth(); u != user || p != password {
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)

	t.Setenv("HELM_CONFIG_HOME", filepath.Join(dir, "helm"))
	t.Setenv("HELM_CACHE_HOME", filepath.Join(dir, "cache"))
	t.Setenv("DOCKER_CONFIG", filepath.Join(dir, "docker"))
	client := must(registry.NewClient(registry.ClientOptBasicAuth(user, password), registry.ClientOptHTTPClient(server.Client())))(t)
	source := t.TempDir()
	shop("shop").Write(t, source)
	for _, version := range []string{"1.0.0", "2.0.0"} {
		loaded := must(loader.Load(filepath.Join(source, "shop")))(t)
		loaded.Metadata.Version = version
		archive := testfiles.Read(t, must(chartutil.Save(loaded, served))(t))
		must(client.Push([]byte(archive), server.Listener.Addr().String()+"/charts/shop:"+version))(t)
		tree{"shop/templates/note.yaml": ""}.Write(t, source)
	}
	equal(t, must(repo.IndexDirectory(served, server.URL))(t).WriteFile(filepath.Join(served, "index.yaml"), 0o644), nil)
	return server
}

func TestReportedBugBecomesARegressionScenario(t *testing.T) {
	dir := enter(t, tree{"theirs.yaml": "leak: true"})
	server := serveCharts(t, dir)
	host := server.Listener.Addr().String()
	oci := "oci://" + host + "/charts/shop"

	contains(t, lifecycle(t, 2, "run "+oci).err, oci)
	tree{
		"helm/registry/config.json": fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`,
			host, base64.StdEncoding.EncodeToString([]byte(user+":"+password))),
		"helm/repositories.yaml": fmt.Sprintf(`repositories: [{name: ours, url: %q, username: %s, password: %s}]`,
			server.URL, user, password),
	}.Write(t, dir)
	contains(t, lifecycle(t, 2, "run "+oci+" --version 9.9.9").err, "9.9.9")

	lifecycle(t, 1, "run "+oci+" --version ^1 -f theirs.yaml --save-scenario tests/oci")
	contains(t, testfiles.Read(t, "tests/oci/scenario.yaml"), oci, "version: 1.0.0", "leak: true", "object: ConfigMap/note-*")
	repeated := lifecycle(t, 1, "run shop --repo "+server.URL+" --version 1.0.0 --set leak=true "+
		"--repeat 2 --parallel 2 --save-scenario tests/repo")
	contains(t, repeated.out, "2 of 2 runs")

	// ours/shop is the newest version, which has the fix.
	got := lifecycle(t, 0, "run tests ours/shop --set leak=true --parallel 3")
	contains(t, got.out, "oci, repo\n", "3 scenarios: 1 passed, 2 reproduced")

	server.Close()
	contains(t, lifecycle(t, 3, "run "+oci+" --version 1.0.0").out, "INCONCLUSIVE")
}
