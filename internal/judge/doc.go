// Package judge turns a recording into findings and a verdict. It needs no cluster.
//
// A lifecycle is one install and uninstall. A recording holds the ordinary lifecycle, and one for each probe.
// [Judge] takes each lifecycle through these packages, in this order:
//
//   - checks: each check looks for one sort of fault and returns drafts of findings (package finding).
//   - causes: relates a finding to the finding, the installer or the probe that caused it.
//   - gaps: lists what the run could not observe, and demotes the findings that a gap may have caused.
//   - policy: applies the scenario's "severity", "allow" and "expect".
//   - remedy: turns the changes that a check proposes into edits of the chart's templates.
//
// Packages analysis and describe hold the reasoning and the phrases that several checks share.
package judge

//go:generate go test -run ^TestDocs$ -update
