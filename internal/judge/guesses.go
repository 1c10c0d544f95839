package judge

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// qualifyGuesses says which faults rest on an object that was made up. Such an object has only what
// the hook searched by, so a hook that merely stumbles over it is no error.
func qualifyGuesses(rel *index.Release, faults []*fault) {
	if len(rel.Planted) == 0 && !slices.ContainsFunc(rel.Objects.All, func(o *index.Object) bool { return o.Fate == record.FateAny }) {
		return
	}
	for _, f := range faults {
		asker := f.Object
		if o := rel.Objects.ByUID(f.Where.UID); f.Check == collateral && o != nil && rel.Objects.Pod(o.Deleted.By.Pod) != nil {
			asker = rel.Objects.Pod(o.Deleted.By.Pod).AuthoredRef()
		}
		guesses := rel.MadeUpObjectsQueriedBy(asker)
		if len(guesses) == 0 {
			continue
		}
		f.state("this rests on a guess: %s stood in for what it looks for", prose.ShortList(names(guesses)))
		proven := false
		for _, other := range faults {
			proven = proven || other.Object == f.Object && (other.proven || other.Check == rbacDenied && other.Severity == Error)
		}
		if !proven && f.Severity == Error && slices.Contains([]string{hookFailed, hookLog, installFailed, uninstallFailed}, f.Check) {
			f.Severity = Warning
			f.state("only a warning, since a real one has more fields")
		}
	}
}
