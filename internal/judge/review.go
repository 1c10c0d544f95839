package judge

import (
	"github.com/lifecycle/lifecycle/internal/judge/finding"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// applyReview adds to a draft what the recording knows about the harm of its edits.
// Edits that would harm the chart's users are withdrawn, so that nobody pastes them.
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
		draft.WithdrawEdits(review.Harm)
		if review.Migration != "" {
			draft.AddAdvice("%s", review.Migration)
		}
		return
	}
}
