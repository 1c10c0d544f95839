//go:build !unix

package rundir

import "io/fs"

// ours is always true, since each user has a temporary folder of their own.
func ours(fs.FileInfo) bool { return true }
