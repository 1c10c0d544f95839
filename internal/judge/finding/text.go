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

// Describe sets the fault's code and its message, and replaces any that were set before. Users' scenario files match parts of
// a message, so never reword a message that a published version of this program prints.
func (d *Draft) Describe(code, format string, args ...any) *Draft {
	d.Code = code
	d.sentences = []string{fmt.Sprintf(format, args...)}
	return d
}

// AddSentence adds a sentence to the end of the message.
func (d *Draft) AddSentence(format string, args ...any) {
	d.sentences = append(d.sentences, fmt.Sprintf(format, args...))
}

// PrefixMessage replaces the fault's code, and puts a sentence before the existing message. A check uses it to add its own
// context to a draft that package analysis has already described.
func (d *Draft) PrefixMessage(code, format string, args ...any) {
	d.Code = code
	d.sentences = slices.Insert(d.sentences, 0, fmt.Sprintf(format, args...))
}

// Message returns the message, for sorting and for the entries of a scenario file to match.
func (d *Draft) Message() string { return strings.Join(d.sentences, " ") }

// AddEvent adds a line of evidence that begins with its time, or a line without a time if at is zero. The first such time is
// where the HTML report's timeline shows the finding. It has nothing to do with a Kubernetes Event.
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

// AddOwnDeletion adds the evidence of who deleted the object that the finding is about, and when. The line calls that object
// "it".
func (d *Draft) AddOwnDeletion(o *index.Object) {
	d.AddEvent(o.End(), "%s deleted it", describe.Actor(d.Release, o.Deleted.By))
}

// AddOtherDeletion adds the evidence of who deleted an object other than the finding's own, and when. The line names that
// object.
func (d *Draft) AddOtherDeletion(o *index.Object) {
	d.AddEvent(o.End(), "%s deleted %s", describe.Actor(d.Release, o.Deleted.By), o.Ref)
}

// AddLifetime adds the evidence of the periods in which an object of the given kind, namespace and name existed.
func (d *Draft) AddLifetime(ref record.Ref) { d.AddFact("%s", describe.Lifetime(d.Release, ref)) }

// HasEvidence reports whether any evidence has been added.
func (d *Draft) HasEvidence() bool { return len(d.evidence) > 0 }

// Advise sets the advice. It discards any earlier advice, together with the edits that were proposed for it and all that was
// said about those edits.
// The sentence alone must tell the user what to change, because a report shows no diff if the template cannot be edited.
func (d *Draft) Advise(format string, args ...any) *Draft {
	d.advice = nil
	d.intents = nil
	d.keepingIntents = nil
	d.adviceOfCause = false
	d.DestroysData = false
	d.Withheld = ""
	d.editsDiscarded = false
	d.AddAdvice(format, args...)
	return d
}

// AddAdvice adds a sentence to the end of the advice. The random namespace that the test installed into means nothing to the
// reader, so wherever an argument contains that name, it is replaced with {{ .Release.Namespace }}.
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

// PreferAdviceOfCause says that mending the cause mends this fault too. If the draft gets a Cause, it gives that finding's
// advice in the place of its own.
func (d *Draft) PreferAdviceOfCause() { d.adviceOfCause = true }

// Propose attaches edits of the chart to the advice. A remedy.Intent describes an edit without line numbers, and Finish turns
// it into an Edit. The first intent that matches a line of a template gives the finding its Source.
func (d *Draft) Propose(intents ...remedy.Intent) { d.intents = append(d.intents, intents...) }

// ProposeToKeepData attaches the edits that declare that the data stays, where the proposed ones would destroy it.
func (d *Draft) ProposeToKeepData(intents ...remedy.Intent) { d.keepingIntents = intents }

// Proposals returns the intents that were passed to Propose since the last call of Advise.
func (d *Draft) Proposals() []remedy.Intent { return d.intents }

// DiscardEdits removes the proposed edits from the finding altogether, and sets Withheld to the harm that they would do.
// Setting only Withheld is weaker: "lifecycle fix" does not write the edits, but the JSON report still lists them.
func (d *Draft) DiscardEdits(harm string) {
	d.editsDiscarded = true
	d.Withheld = harm
}

// WarnOfDataLoss says that following the advice destroys data, and how to keep the data instead.
func (d *Draft) WarnOfDataLoss(howToKeepIt string) {
	d.DestroysData = true
	d.AddAdvice("That destroys the data. %s", howToKeepIt)
}

// DemoteToNote makes the finding a note because a gap, which is something that the test could not observe, may have caused it.
// The argument is the gap's message. The finished advice then begins with gapCaution, even if Advise is called later.
func (d *Draft) DemoteToNote(gap string) {
	d.Severity = Note
	d.AddFact("only a note, since this may be the cause: %s", prose.Brief(gap))
	d.demoted = true
}

// gapCaution begins the advice of a finding that a gap may have caused.
const gapCaution = "This may come from something that the test lacked, which the evidence names. If the chart is at fault:"

// adviceText returns the sentences of the advice as one line.
func (d *Draft) adviceText() string {
	adviser := d
	for adviser.adviceOfCause && adviser.Cause != nil {
		adviser = adviser.Cause
	}
	sentences := adviser.advice
	if d.demoted {
		sentences = append([]string{gapCaution}, sentences...)
	}
	return strings.Join(sentences, " ")
}
