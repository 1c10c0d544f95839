//go:build unix

package rundir

import (
	"io/fs"
	"os"
	"syscall"
)

// ours keeps even root from acting on what another user put in the shared temporary folder.
func ours(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}
