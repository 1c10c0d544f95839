// Package judge judges recordings. It needs no cluster.
//
// A [Check] is a pure function from one lifecycle to its findings. [Judge] runs
// them all on a recording and its probes, weighs each finding against what the
// run could not observe, applies the scenario's policy and gives the verdict.
package judge

//go:generate go test -run ^TestDocs$ -update
