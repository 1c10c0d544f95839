package finding

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Describe sets the fault's code and its message, in the place of any earlier ones.
// Scenario files match parts of a message, so a message that has been released is never reworded.
func (d *Draft) Describe(code, format string, args ...any) *Draft {
	d.Code = code
	d.sentences = []string{fmt.Sprintf(format, args...)}
	return d
}

// AddSentence adds a sentence to the end of the message.
func (d *Draft) AddSentence(format string, args ...any) {
	d.sentences = append(d.sentences, fmt.Sprintf(format, args...))
}

// Introduce sets the fault's code, and puts a sentence before the message that a shared analysis has given it.
func (d *Draft) Introduce(code, format string, args ...any) {
	d.Code = code
	d.sentences = slices.Insert(d.sentences, 0, fmt.Sprintf(format, args...))
}

// Message returns the message, for sorting and for the entries of a scenario file to match.
func (d *Draft) Message() string { return strings.Join(d.sentences, " ") }

// AddEvent adds a line of evidence with its time, which may be zero.
// The first time that is added becomes the finding's place on the timeline.
func (d *Draft) AddEvent(at time.Time, format string, args ...any) {
	if at.IsZero() {
		d.AddFact(format, args...)
		return
	}
	start := d.Release.Start
	d.AddFact("%s  %s", describe.Offset(start, at), fmt.Sprintf(format, args...))
	if d.Where.Seconds == 0 {
		d.Where.Seconds = math.Round(at.Sub(start).Seconds()*1000) / 1000
	}
}

// AddFact adds a line of evidence that has no time.
func (d *Draft) AddFact(format string, args ...any) {
	d.evidence = append(d.evidence, fmt.Sprintf(format, args...))
}

// AddDeletion adds the evidence of who deleted the finding's own object, and when.
func (d *Draft) AddDeletion(o *index.Object) {
	d.AddEvent(o.End(), "%s deleted it", describe.Actor(d.Release, o.Deleted.By))
}

// AddDeletionOf adds the evidence of who deleted another object, and when.
func (d *Draft) AddDeletionOf(o *index.Object) {
	d.AddEvent(o.End(), "%s deleted %s", describe.Actor(d.Release, o.Deleted.By), o.Ref)
}

// AddLifetime adds the evidence of when objects with a name existed.
func (d *Draft) AddLifetime(ref record.Ref) { d.AddFact("%s", describe.Lifetime(d.Release, ref)) }

// HasEvidence reports whether any evidence has been added.
func (d *Draft) HasEvidence() bool { return len(d.evidence) > 0 }

// Advise sets the advice, and discards any earlier advice with the changes that it proposed.
// The advice must be clear without an edit, since not every template can be edited.
func (d *Draft) Advise(format string, args ...any) *Draft {
	d.advice = nil
	d.intents = nil
	d.DestroysData = false
	d.Withheld = ""
	d.AddAdvice(format, args...)
	return d
}

// AddAdvice adds a sentence to the end of the advice. A namespace that was generated
// for the run means nothing to the reader, so the arguments get a template action in its place.
func (d *Draft) AddAdvice(format string, args ...any) {
	portable := slices.Clone(args)
	for i, arg := range args {
		switch arg.(type) {
		case string, fmt.Stringer:
			portable[i] = remedy.WithoutRandomNamespace(d.Release, fmt.Sprint(arg))
		}
	}
	d.advice = append(d.advice, fmt.Sprintf(format, portable...))
}

// AdviseNothing says that the user need do nothing, and makes the finding a note.
func (d *Draft) AdviseNothing() *Draft {
	d.Severity = Note
	return d.Advise("Nothing, if that is meant.")
}

// Propose adds changes of the chart to the advice. The first one that has a place in a template locates the finding.
func (d *Draft) Propose(intents ...remedy.Intent) { d.intents = append(d.intents, intents...) }

// Proposals returns the changes that have been proposed.
func (d *Draft) Proposals() []remedy.Intent { return d.intents }

// WithdrawEdits keeps the proposed changes out of the finding, and gives the harm that they would do as the reason.
func (d *Draft) WithdrawEdits(harm string) {
	d.editsWithdrawn = true
	d.Withheld = harm
}

// WarnOfDataLoss says that following the advice destroys data, and how to keep the data instead.
func (d *Draft) WarnOfDataLoss(howToKeepIt string) {
	d.DestroysData = true
	d.AddAdvice("That destroys the data. %s", howToKeepIt)
}

// Doubt makes the finding a note, because something that the run could not observe may have caused it.
func (d *Draft) Doubt(gap string) {
	d.Severity = Note
	d.AddFact("only a note, since this may be the cause: %s", prose.Brief(gap))
	d.advice = slices.Insert(d.advice, 0, "First see whether it remains without that gap.")
}
