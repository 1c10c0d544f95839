package chart_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	server "github.com/google/go-containerregistry/pkg/registry"
	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/registry"

	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

// serveRegistry serves the chart "db", and returns its address.
func serveRegistry(t *testing.T, mishaps ...mishap) string {
	charts := server.New(server.Logger(log.New(io.Discard, "", 0)))
	back, front := httptest.NewServer(charts), httptest.NewServer(after(mishaps, charts))
	defer back.Close()
	t.Cleanup(front.Close)
	db := &helmchart.Chart{Metadata: &helmchart.Metadata{APIVersion: "v2", Name: "db", Version: "1.0.0"}}
	file, err := chartutil.Save(db, t.TempDir())
	must(t, err)
	archive, err := os.ReadFile(file)
	must(t, err)
	client, err := registry.NewClient(registry.ClientOptPlainHTTP())
	must(t, err)
	_, err = client.Push(archive, back.Listener.Addr().String()+"/db:1.0.0")
	must(t, err)
	return "oci://" + front.Listener.Addr().String() + "/db"
}

// needsToken hands a token to anyone, or only to the user "me".
func needsToken(public bool) mishap {
	return func(w http.ResponseWriter, r *http.Request) bool {
		user, _, _ := r.BasicAuth()
		switch {
		case r.Header.Get("Authorization") == "Bearer t":
			return false
		case r.URL.Path == "/token" && (public || user == "me"):
			_, _ = io.WriteString(w, `{"token": "t"}`)
		default:
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
		return true
	}
}

func TestLoadFromARegistry(t *testing.T) {
	const stale, login = `{"credsStore": "long-gone"}`, `{"auths": {"HOST": {"username": "me", "password": "secret"}}}`
	huge := func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.URL.Path, "/blobs/") {
			return false
		}
		w.Header().Set("Content-Length", fmt.Sprint(1<<30))
		return true
	}
	for name, test := range map[string]struct {
		mishap       mishap
		helm, docker string
		want         string
		unreachable  bool
	}{
		"a short outage":              {mishap: busy("/blobs/", 503, 1)},
		"a rate limit":                {mishap: busy("/tags/", 429, 100), want: "429 Too Many Requests", unreachable: true},
		"public, with a stale helper": {mishap: needsToken(true), helm: stale, docker: stale},
		"private, with a stale helper": {
			mishap: needsToken(false), docker: stale, want: "docker-credential-long-gone", unreachable: true,
		},
		"private, with Docker's login": {mishap: needsToken(false), helm: stale, docker: login},
		"private, with Helm's login":   {mishap: needsToken(false), helm: login, docker: stale},
		"public, with a broken file":   {mishap: needsToken(true), helm: "{", docker: "{"},
		"larger than any chart may be": {mishap: huge, want: "larger than the limit of 100 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			t.Setenv("HELM_REGISTRY_CONFIG", filepath.Join(home, "helm.json"))
			t.Setenv("DOCKER_CONFIG", home)
			address := serveRegistry(t, test.mishap)
			fill := strings.NewReplacer("HOST", strings.Split(address, "/")[2]).Replace
			testfiles.Tree{"helm.json": fill(test.helm), "config.json": fill(test.docker)}.Write(t, home)
			c, err := chart.Load(scenario.Chart{Ref: address})
			failedUnexpectedly := test.want == "" && (err != nil || c.Version() != "1.0.0")
			if failedUnexpectedly || !strings.Contains(fmt.Sprint(err), test.want) || chart.Unreachable(err) != test.unreachable {
				t.Errorf("got %v (unreachable: %v), want %q", err, chart.Unreachable(err), test.want)
			}
		})
	}
}
