//go:build !unix

package rundir

import "io/fs"

// isOwnedByUser always returns true, because on these systems each user has a temporary folder of their own.
func isOwnedByUser(fs.FileInfo) bool { return true }
