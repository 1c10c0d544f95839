package catalog

// AllowedGaps returns the kinds of gap that an "allow" entry may accept. A failure
// of the cluster and a recording that is incomplete are not among them.
func AllowedGaps() []string {
	return []string{
		"controller-not-run", "earlier-remains", "hook-not-run", "log-incomplete", "no-audit-log", "not-exercised", "not-installed",
		"not-provoked", "not-watched", "owner-not-judged", "removal-not-seen", "stand-in", "stand-in-part", "toolbox",
		"unknown-origin", "webhook-not-called", "workload-not-run",
	}
}
