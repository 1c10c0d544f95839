// Package analysis holds the reasoning that several checks, or checks and gaps, have in common.
// It names no check. Where it returns drafts of findings, the check that called it reports them.
package analysis
