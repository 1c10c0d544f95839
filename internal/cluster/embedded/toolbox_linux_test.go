package embedded_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/cluster/embedded"
)

func TestATrialOfTheToolboxSaysWhatFailed(t *testing.T) {
	got := fmt.Sprint(embedded.TryToolbox("cat /etc/os-release"))
	if !strings.Contains(got, "exit code 1: cat: /etc/os-release: No such file") {
		t.Errorf("got %s", got)
	}
}
