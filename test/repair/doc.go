// Package repair tests "lifecycle fix" as a command, on the embedded cluster.
package repair
