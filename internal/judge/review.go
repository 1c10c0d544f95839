package judge

import (
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// applyReview looks a draft up among the recording's UnsafeEdits, and adds the harm that its edits were found to do. Edits
// that destroy data are kept, with a warning. Any other harmful edits are discarded, so that nobody pastes them.
func applyReview(draft *finding.Draft, unsafe []record.UnsafeEdit) {
	for _, review := range unsafe {
		reviewed := Key{
			ID:     ID{Check: review.Check, Release: review.Release, Object: review.Object},
			Code:   review.Code,
			Detail: review.Detail,
		}
		if reviewed != draft.Key() {
			continue
		}
		if review.DestroysData {
			draft.DestroysData = true
			draft.AddFact("with the fix, %s", review.Harm)
			return
		}
		draft.DiscardEdits(review.Harm)
		if review.Migration != "" {
			draft.AddAdvice("%s", review.Migration)
		}
		return
	}
}
