//go:build !linux

package child

import "os/exec"

// Run calls cmd.Run. Only Linux can tie a command to this process, so here it keeps running if this process is killed.
func Run(cmd *exec.Cmd) error { return cmd.Run() }
