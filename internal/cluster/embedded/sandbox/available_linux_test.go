package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The sandbox's guarantees are tested with real pods, in the package above.

func TestAvailable(t *testing.T) {
	if err := Available(); err != nil {
		t.Fatal(err)
	}
}

func TestRemedyNamesTheSetting(t *testing.T) {
	for _, c := range []struct{ file, value, want string }{
		{"user/max_user_namespaces", "0\n", "sysctl -w user.max_user_namespaces=15000"},
		{"kernel/apparmor_restrict_unprivileged_userns", "1\n", "sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"},
		{"kernel/unprivileged_userns_clone", "1\n", "inside a container"},
	} {
		dir := t.TempDir()
		file := filepath.Join(dir, c.file)
		if err := errors.Join(os.Mkdir(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(c.value), 0o600)); err != nil {
			t.Fatal(err)
		}
		if got := namespaceAdvice(dir); !strings.Contains(got, c.want) {
			t.Errorf("with %s at %q: %s", c.file, c.value, got)
		}
	}
}
