package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const probeName = "lifecycle-sandbox-probe"

func init() {
	if len(os.Args) == 0 || os.Args[0] != probeName {
		return
	}
	if err := probe(); err != nil {
		fmt.Print(err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Available tries everything that a sandbox needs. Its error says how to enable what is missing.
func Available() error {
	var output bytes.Buffer
	cmd := Supervisor(probeName)
	cmd.Stdout = &output
	err := cmd.Run()
	if err == nil {
		return nil
	}
	if output.Len() > 0 {
		err = errors.New(output.String())
	}
	return fmt.Errorf("the embedded cluster needs Linux namespaces for its sandbox, and cannot have them (%w); %s", err, remedy("/proc/sys"))
}

func probe() error {
	if err := Enter(); err != nil {
		return err
	}
	// The mount is private, so any folder that always exists will do.
	const scratch = "/sys"
	if err := errors.Join(MountMemory(scratch), MakeDir(scratch+"/image")); err != nil {
		return err
	}
	root, err := NewRoot(scratch+"/image", scratch+"/container")
	if err != nil {
		return err
	}
	network, err := NewNetwork("probe")
	if err != nil {
		return err
	}
	// Looking for the program comes after all the set-up that the kernel may refuse.
	const absent = "no-such-program"
	_, err = Start(Spec{Command: Command{Args: []string{absent}}, Root: root, ReadOnly: true, Network: network})
	if err != nil && !strings.Contains(err.Error(), absent) {
		return err
	}
	return nil
}

// remedy names the setting that forbids user namespaces, given the folder of sysctls.
func remedy(sysctls string) string {
	for _, s := range []struct{ name, forbids, allows string }{
		{"user.max_user_namespaces", "0", "15000"},
		{"kernel.unprivileged_userns_clone", "0", "1"},
		{"kernel.apparmor_restrict_unprivileged_userns", "1", "0"},
	} {
		value, err := os.ReadFile(filepath.Join(sysctls, strings.ReplaceAll(s.name, ".", "/")))
		if err == nil && strings.TrimSpace(string(value)) == s.forbids {
			return fmt.Sprintf("enable them with `sudo sysctl -w %s=%s`", s.name, s.allows)
		}
	}
	return "it takes Linux 5.12 or later; inside a container, start that with --privileged, " +
		"or with --security-opt seccomp=unconfined, apparmor=unconfined and systempaths=unconfined"
}
