// Package finding defines a finding as reports show it, and the draft from which a check builds one.
package finding

import (
	"slices"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// Severity says how much a finding matters.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Rank orders severities from Note, which is 1, to Error. It is 0 for any other text.
func (s Severity) Rank() int { return slices.Index([]Severity{Note, Warning, Error}, s) + 1 }

// Finding is a fault with its cause, its proof and its fix.
type Finding struct {
	ID    ID     `json:"id,omitzero"`
	Check string `json:"check"`
	// Code says which of the check's faults this is.
	Code string `json:"code,omitempty"`
	// Detail tells apart two faults that have the same ID and Code, such as the resource
	// that was denied. It is short, often empty, and the same in every run.
	Detail   string   `json:"detail,omitempty"`
	Severity Severity `json:"severity"`
	// Object is the object that the chart's author wrote: the Job, and not its pod.
	Object record.Ref `json:"object"`
	// Release names the release that the finding is about, if the scenario has several.
	Release string `json:"release,omitempty"`
	// About says what the object is, as in "a post-delete hook".
	About string `json:"about,omitempty"`
	// Message gives the cause. Reports group the findings of one check that have the
	// same message, so it names the object only where it must.
	Message  string   `json:"message"`
	Evidence []string `json:"evidence"`
	// Fix is Advice, followed where possible by the first edit, as lines that begin
	// with "- " and "+ ". They are shown without the indentation of the line at Source.
	// The "-" lines begin at that line, and an edit with only "+" lines goes below it.
	Fix string `json:"fix"`
	// Advice is one line that says what to do.
	Advice string `json:"advice,omitempty"`
	// Edits are the edit that Fix shows, and any that belong with it elsewhere.
	// They quote the recording, in which a Secret's values are masked.
	Edits []Edit `json:"edits,omitempty"`
	// Diffs show the edits of files that exist, with the lines around them.
	Diffs []Diff `json:"diffs,omitempty"`
	// DestroysData is set when the fix would make an uninstall remove volumes or users' objects.
	DestroysData bool `json:"destroysData,omitempty"`
	// KeepingEdits are the alternative to edits that destroy data: they declare in the chart that the data stays.
	KeepingEdits []Edit `json:"keepingEdits,omitempty"`
	// Withheld says why "lifecycle fix" does not write the edits, and leaves the change to the user. It is usually empty.
	Withheld string `json:"withheld,omitempty"`
	// Source is the template file and the line that the fix applies to.
	Source record.Source `json:"source,omitzero"`
	// Probe is the first probe that exposed the fault, if the ordinary lifecycle did not.
	Probe record.Probe `json:"probe,omitempty"`
	// Values are the fewest values that are known to show the fault, if the scenario's own do not.
	Values record.Settings `json:"values,omitempty"`
	// CausedBy is the "check Kind/name" of the finding that this one follows from.
	CausedBy string `json:"causedBy,omitempty"`
	// Cause is the ID of the finding that this one follows from.
	Cause ID `json:"cause,omitzero"`
	// Where locates the proof in the recording.
	Where Where `json:"where,omitzero"`
	// Allowed is the reason given in the "allow" entry that matched.
	Allowed string `json:"allowed,omitempty"`
	// Expected is set when an "expect" entry matched.
	Expected bool `json:"expected,omitempty"`
}

// ID names the check, the release and the object of a finding, in the same way in every lifecycle and every run.
type ID struct {
	Check   string `json:"check"`
	Release string `json:"release,omitempty"`
	// Object has a "*" for each random namespace, generated suffix and UUID.
	Object record.Ref `json:"object"`
}

// Key answers "is this the same finding?". Two findings describe the same fault,
// in any lifecycle and any run, exactly if their keys are equal.
type Key struct {
	ID     ID
	Code   string
	Detail string
}

// Key returns the finding's key.
func (f Finding) Key() Key { return Key{ID: f.ID, Code: f.Code, Detail: f.Detail} }

// Edit replaces whole lines of a file. The lines are given without their line ends.
// Old begins at Line, which counts from 1. With no Old, New goes below that line. Line 0 adds a file.
type Edit struct {
	File string   `json:"file"`
	Line int      `json:"line"`
	Old  []string `json:"old,omitempty"`
	New  []string `json:"new,omitempty"`
}

// Diff shows the edits of one file.
type Diff struct {
	File string `json:"file"`
	// Lines are the hunks of a unified diff. Each begins with its "@@" line.
	Lines []string `json:"lines"`
}

// Where identifies the lifecycle, the time, the object and the log line in a recording that prove a finding.
type Where struct {
	// Lifecycle is an index of Recording.Lifecycles, so 0 is the ordinary lifecycle. It is -1 if a render alone is the proof.
	Lifecycle int `json:"lifecycle,omitempty"`
	// Seconds is the time of the fault, counted from the beginning of that lifecycle.
	Seconds float64 `json:"seconds,omitempty"`
	// UID identifies the object whose history shows the fault.
	UID string `json:"uid,omitempty"`
	// Container counts from 1 in Recording.Containers, and Line from 1 in that container's log.
	Container int `json:"container,omitempty"`
	Line      int `json:"line,omitempty"`
}
