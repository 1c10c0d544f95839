package embedded

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/lifecycle/lifecycle/internal/cluster/embedded/images"
	"github.com/lifecycle/lifecycle/internal/cluster/embedded/sandbox"
)

// toolboxTestName is os.Args[0] of the supervisor that TryToolbox starts. Its one argument is the script.
const toolboxTestName = "lifecycle-toolbox-trial"

// init takes over the process that TryToolbox starts. That process prints an error to standard output.
func init() {
	if len(os.Args) != 2 || os.Args[0] != toolboxTestName {
		return
	}
	if err := runInToolbox(os.Args[1]); err != nil {
		fmt.Print(err)
		os.Exit(1)
	}
	os.Exit(0)
}

// TryToolbox checks that a toolbox image made from this machine's programs works. It builds one in memory, without
// kubectl, and runs the bash script in it.
func TryToolbox(script string) error {
	var output bytes.Buffer
	cmd := sandbox.Supervisor(toolboxTestName, script)
	cmd.Stdout = &output
	err := cmd.Run()
	if err != nil && output.Len() > 0 {
		return errors.New(output.String())
	}
	return err
}

// runInToolbox does the work of TryToolbox, inside a supervisor.
func runInToolbox(script string) error {
	if err := sandbox.Enter(); err != nil {
		return err
	}
	// Only this process sees the mount, so any folder that always exists can be the mount point.
	const scratch = "/sys"
	if err := sandbox.MountMemory(scratch); err != nil {
		return err
	}
	// /bin/sh is copied in place of kubectl, which may not have been downloaded yet.
	image, err := images.NewStore(context.Background(), scratch+"/images", "/bin/sh").Toolbox()
	if err != nil {
		return err
	}
	root, err := sandbox.NewRoot(image.Root, scratch+"/container")
	if err != nil {
		return err
	}
	network, err := sandbox.NewNetwork("trial")
	if err != nil {
		return err
	}
	var output bytes.Buffer
	process, err := sandbox.Start(sandbox.Spec{
		Command: sandbox.Command{Args: []string{"/bin/bash", "-c", script}, Env: image.Config.Env, Dir: "/"},
		Root:    root,
		Network: network,
		Stdout:  &output,
		Stderr:  &output,
	})
	if err != nil {
		return fmt.Errorf("bash does not start in the toolbox image: %w", err)
	}
	if code := process.ExitCode(); code != 0 {
		return fmt.Errorf("this machine's programs fail in the toolbox image, with exit code %d: %s",
			code, strings.TrimSpace(output.String()))
	}
	return nil
}
