package run

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// The API server refuses a label, and quotes it with a password of the scenario and one of the chart.
func TestPasswordsFromValuesAreInNoOutput(t *testing.T) {
	t.Parallel()
	verbose, err := os.Create(filepath.Join(t.TempDir(), "verbose"))
	must(t, err)
	t.Cleanup(func() { must(t, verbose.Close()) })
	h := started(t, Options{Cluster: cluster.Options{Type: cluster.Embedded, PullNever: true, Debug: verbose}})

	var recording strings.Builder
	must(t, record.Write(&recording, run(t, h, "passwords/refused")))
	details, err := os.ReadFile(verbose.Name())
	must(t, err)
	_, err = h.Plan(t.Context(), load(t, "passwords/schema"))
	if err == nil {
		t.Fatal("the schema accepted the password")
	}
	for name, text := range map[string]string{"recording": recording.String(), "details": string(details), "error": err.Error()} {
		if strings.Contains(text, "blue-horse") || strings.Contains(text, "green-otter") || !strings.Contains(text, record.Masked) {
			t.Errorf("the %s has a password, or no mask:\n%s", name, text)
		}
	}
}
