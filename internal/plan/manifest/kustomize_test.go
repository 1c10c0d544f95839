package manifest

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/sys/download"
)

const settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}"

func TestKustomizesWarningsGoToTheLog(t *testing.T) {
	var logged strings.Builder
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)
	dir := write(t, map[string]string{"kustomization.yaml": "commonLabels: {a: b}\nresources: [map.yaml]\n", "map.yaml": settings})
	_, err := Load(dir, []string{dir})
	if err != nil || !strings.Contains(logged.String(), "kustomization.yaml: Warning: 'commonLabels' is deprecated") {
		t.Errorf("got %v, and the log %q", err, &logged)
	}
}

func TestARemoteResourceThatIsDownIsNotBadInput(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Retry-After", "3600")
		if r.URL.Path != "/up.yaml" {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = io.WriteString(w, settings)
	}))
	defer server.Close()
	for file, down := range map[string]bool{"/up.yaml": false, "/down.yaml": true} {
		dir := write(t, map[string]string{"kustomization.yaml": "resources: ['" + server.URL + file + "']\n"})
		if _, err := Load(dir, []string{dir}); (err != nil) != down || download.IsUnavailable(err) != down {
			t.Errorf("%s: got %v", file, err)
		}
	}
}
