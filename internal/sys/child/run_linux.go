package child

import (
	"os/exec"
	"runtime"
	"syscall"
)

// Run runs a command that ends with this process, even after SIGKILL.
func Run(cmd *exec.Cmd) error {
	// The kernel sends the signal when the thread ends that started the command.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd.Run()
}
