package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// selfTestName is os.Args[0] of the supervisor that Available starts.
const selfTestName = "lifecycle-sandbox-probe"

// init takes over the process that Available starts. That process prints an error to standard output.
func init() {
	if len(os.Args) == 0 || os.Args[0] != selfTestName {
		return
	}
	if err := selfTest(); err != nil {
		fmt.Print(err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Available checks that this machine can run sandboxes, by setting one up. Its error says how to enable what is missing.
func Available() error {
	var output bytes.Buffer
	cmd := Supervisor(selfTestName)
	cmd.Stdout = &output
	err := cmd.Run()
	if err == nil {
		return nil
	}
	if output.Len() > 0 {
		err = errors.New(output.String())
	}
	return fmt.Errorf("the embedded cluster needs Linux namespaces for its sandbox, and cannot have them (%w); %s",
		err, namespaceAdvice("/proc/sys"))
}

// selfTest sets up a container from an empty image. It runs in a supervisor.
func selfTest() error {
	if err := Enter(); err != nil {
		return err
	}
	// Only this process sees the mount, so any folder that always exists can be the mount point.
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
	// The image is empty, so Start must fail. If it fails only at looking up the program, the kernel has
	// allowed all the setup that comes before.
	_, err = Start(Spec{Command: Command{Args: []string{"no-such-program"}}, Root: root, ReadOnly: true, Network: network})
	if failure, ok := errors.AsType[*StartError](err); ok && failure.ProgramNotFound {
		return nil
	}
	return err
}

// namespaceAdvice says how to enable user namespaces. It names the sysctl that forbids them, if it finds one in
// sysctlDir.
func namespaceAdvice(sysctlDir string) string {
	settings := []struct{ name, forbiddingValue, allowingValue string }{
		{"user.max_user_namespaces", "0", "15000"},
		{"kernel.unprivileged_userns_clone", "0", "1"},
		{"kernel.apparmor_restrict_unprivileged_userns", "1", "0"},
	}
	for _, s := range settings {
		value, err := os.ReadFile(filepath.Join(sysctlDir, strings.ReplaceAll(s.name, ".", "/")))
		if err == nil && strings.TrimSpace(string(value)) == s.forbiddingValue {
			return fmt.Sprintf("enable them with `sudo sysctl -w %s=%s`", s.name, s.allowingValue)
		}
	}
	return "it takes Linux 5.12 or later; inside a container, start that with --privileged, " +
		"or with --security-opt seccomp=unconfined, apparmor=unconfined and systempaths=unconfined"
}
