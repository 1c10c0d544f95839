// Package released tests that what earlier releases stored still opens, whole, and is judged as it was.
// The archives in testdata were written by those releases, and are never regenerated:
//
//   - bundled-v1.zip is the --output folder of the bundled scenarios, from commit 0a12509.
//   - stacks-v1.zip is an --output folder from commit 073841e, with stacks, probes, Flux, Argo CD and a
//     baseline. Its scenarios/ holds the files that were run, and scenarios.json what "lifecycle list" made of them.
package released
