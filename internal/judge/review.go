package judge

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// withReview returns a finding with what the recording knows about the harm of its edits.
// Edits that harm the chart's users are dropped, so that nobody pastes them.
func withReview(f Finding, unsafe []record.UnsafeEdit) Finding {
	at := slices.IndexFunc(unsafe, func(u record.UnsafeEdit) bool {
		return f.Key() == Key{ID: ID{Check: u.Check, Release: u.Release, Object: u.Object}, Code: u.Code, Detail: u.Detail}
	})
	switch {
	case at < 0:
	case unsafe[at].DestroysData:
		f.DestroysData = true
		f.Evidence = append(slices.Clone(f.Evidence), "with the fix, "+unsafe[at].Harm)
	default:
		f.Advice = strings.TrimSpace(f.Advice + " " + unsafe[at].Migration)
		f.Fix, f.Edits = f.Advice, nil
		f.Withheld = unsafe[at].Harm
	}
	return f
}
