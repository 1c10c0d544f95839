package gitops

import (
	"fmt"

	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Notes are what a reader learns besides its result.
type Notes struct {
	// Gaps name what it guessed, made up or did not follow.
	Gaps []record.Gap
	// Inputs are the files that it read.
	Inputs []string
}

// Gap adds a gap, unless the notes have it.
func (n *Notes) Gap(kind record.GapKind, format string, args ...any) {
	n.Gaps = ordered.Add(n.Gaps, record.Gap{Kind: kind, Message: fmt.Sprintf(format, args...)})
}

// Lack adds a gap about something that the install may need.
func (n *Notes) Lack(kind record.GapKind, format string, args ...any) {
	n.Gaps = ordered.Add(n.Gaps, record.Gap{Kind: kind, Message: fmt.Sprintf(format, args...), MayFailInstall: true})
}

// Add adds other notes to these.
func (n *Notes) Add(other Notes) {
	n.Gaps = ordered.Add(n.Gaps, other.Gaps...)
	n.Inputs = append(n.Inputs, other.Inputs...)
}

// LeftOutError says why a sound declaration cannot be installed here, as when its files are in another repository.
// It makes a scenario inconclusive, and not invalid.
type LeftOutError struct{ error }

// LeftOut wraps an error in a LeftOutError.
func LeftOut(err error) error { return LeftOutError{err} }

func (e LeftOutError) Unwrap() error { return e.error }
