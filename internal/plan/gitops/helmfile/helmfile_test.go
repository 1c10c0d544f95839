package helmfile

import (
	"strings"
	"testing"
)

func TestAHelmfileNeedsItsProgram(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := Read("helmfile.yaml")
	if err == nil || !strings.HasPrefix(err.Error(), "helmfile.yaml: reading a helmfile takes the helmfile program") {
		t.Errorf("got %v", err)
	}
}
