package run

import (
	"errors"

	"github.com/lifecycle/lifecycle/internal/proxy"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func init() { probes[record.ProbeRetry] = probe{scripts: retryScripts} }

func retryScripts(plan *Plan, ordinary *record.Recording) []script {
	if countHooks(ordinary, "pre-delete") == 0 {
		return nil
	}
	s := ordinaryScript(plan)
	s.uninstall = inOrder(uninstallRelease(underTest, injectInterruption), s.uninstall)
	return []script{s}
}

// injectInterruption lets the pre-delete hooks run, and then cuts Helm off as Ctrl-C would.
func injectInterruption(r *release, p *record.Phase) (done func()) {
	hooks := len(r.hooks("pre-delete"))
	return r.injectFault(p, func(c proxy.Call, progress call) error {
		if isWrite(c) && progress.hooks >= hooks {
			return errors.New("interrupted by the retry probe")
		}
		return nil
	})
}
