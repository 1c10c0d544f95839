package testfiles

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"
)

// RefusingCluster writes a kubeconfig for an API server that refuses everything,
// and points the test's runs at it. contacted tells whether one has come to it.
func RefusingCluster(t testing.TB) (contacted func() bool) {
	var called atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		called.Store(true)
		http.Error(w, "down for repairs", http.StatusServiceUnavailable)
	}))
	t.Cleanup(server.Close)
	dir := t.TempDir()
	Tree{"kubeconfig": fmt.Sprintf(`{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
		"clusters": [{"name": "c", "cluster": {"server": %q}}]}`, server.URL)}.Write(t, dir)
	t.Setenv("LIFECYCLE_CLUSTER", "existing")
	t.Setenv("LIFECYCLE_KUBECONFIG", filepath.Join(dir, "kubeconfig"))
	t.Setenv("LIFECYCLE_KUBERNETES_BINARIES", "")
	return called.Load
}
