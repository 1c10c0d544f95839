//go:build !linux

package child

import "os/exec"

// Run runs a command. After SIGKILL it lives on until it ends by itself.
func Run(cmd *exec.Cmd) error { return cmd.Run() }
