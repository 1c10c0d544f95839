// Package promise tests that a later release keeps what the user docs show.
//
// promised.txt lists the commands, flags, checks, codes, gaps and probes, and the Go names that the docs show
// or that a program needs to use those. Add a line by hand when a doc shows something new, and never remove one.
package promise
