package child

import (
	"os/exec"
	"runtime"
	"syscall"
)

// Run is like cmd.Run, but the kernel kills the command if this process ends first, even by SIGKILL.
func Run(cmd *exec.Cmd) error {
	// Pdeathsig is sent when the thread that started the command ends, so that thread must stay alive.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd.Run()
}
