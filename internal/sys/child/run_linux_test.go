package child_test

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/lifecycle/lifecycle/internal/sys/child"
)

const asParent = "CHILD_TEST_AS_PARENT"

func TestMain(m *testing.M) {
	if os.Getenv(asParent) == "" {
		os.Exit(m.Run())
	}
	cmd := exec.Command("sh", "-c", "echo started; read line")
	cmd.Stdin, cmd.Stdout = os.Stdin, os.Stdout
	panic(child.Run(cmd))
}

func TestRunReturnsTheExitStatus(t *testing.T) {
	if exit, ok := errors.AsType[*exec.ExitError](child.Run(exec.Command("sh", "-c", "exit 3"))); !ok || exit.ExitCode() != 3 {
		t.Errorf("error %v, want status 3", exit)
	}
}

func TestChildEndsWithAKilledParent(t *testing.T) {
	// The child waits on its input, which stays open, and holds its output for as long as it lives.
	input, held, inputErr := os.Pipe()
	output, theirs, outputErr := os.Pipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = errors.Join(input.Close(), held.Close(), output.Close()) }()
	parent := exec.Command(os.Args[0])
	parent.Env, parent.Stdin, parent.Stdout = append(os.Environ(), asParent+"=1"), input, theirs
	if err := errors.Join(parent.Start(), theirs.Close(), output.SetReadDeadline(time.Now().Add(time.Minute))); err != nil {
		t.Fatal(err)
	}
	line, err := bufio.NewReader(output).ReadString('\n')
	if err := errors.Join(err, parent.Process.Kill()); err != nil || line != "started\n" {
		t.Fatalf("the child said %q: %v", line, err)
	}
	_ = parent.Wait() // it was killed
	if _, err := io.ReadAll(output); err != nil {
		t.Errorf("the child lives on: %v", err)
	}
}
