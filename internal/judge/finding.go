package judge

import "github.com/lifecycle/lifecycle/pkg/record"

// Check is one kind of fault: a pure function of a recording, with its manual.
type Check struct {
	Name string
	// Summary is one sentence.
	Summary string
	// Doc is plain paragraphs that also read as Markdown: what the check means,
	// why it matters, what is not a fault, and how to fix it.
	Doc string
	// Codes tell its faults apart.
	Codes []string
	// Run judges one lifecycle; it does not look into Recording.Probes.
	Run func(*record.Recording) []Finding
}

// Severity says how much a finding matters.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Finding is a fault with its cause, its proof and its fix.
type Finding struct {
	ID    ID     `json:"id,omitzero"`
	Check string `json:"check"`
	// Code is one of the check's Codes.
	Code string `json:"code,omitempty"`
	// Detail tells apart two faults that have the same ID and Code, such as the resource
	// that was denied. It is short, often empty, and the same in every run.
	Detail   string   `json:"detail,omitempty"`
	Severity Severity `json:"severity"`
	// Object is the one that the chart's author wrote: the Job, not its pod.
	Object record.Ref `json:"object"`
	// Release is the name of the one that it is about, where a scenario has several.
	Release string `json:"release,omitempty"`
	// About says what the object is, as in "a post-delete hook".
	About string `json:"about,omitempty"`
	// Message gives the cause. Findings of one check with the same message are
	// grouped in reports, so it names the object only where it must.
	Message  string   `json:"message"`
	Evidence []string `json:"evidence"`
	// Fix is a line that says what to do, followed where possible by the edit,
	// as lines that begin with "- " and "+ ". They are shown without the
	// indentation of the line at Source. The "-" lines begin at that line, and an
	// edit with only "+" lines goes below it.
	Fix string `json:"fix"`
	// Advice is the first line of Fix alone, without the edit.
	Advice string `json:"advice,omitempty"`
	// Edits are the one that Fix shows, and any that belong with it elsewhere.
	// They quote the recording, in which a Secret's values are masked.
	Edits []Edit `json:"edits,omitempty"`
	// DestroysData is set when the fix would have an uninstall remove volumes or users' objects.
	DestroysData bool `json:"destroysData,omitempty"`
	// Withheld says why the edits are only advice, which "lifecycle fix" does not write.
	Withheld string `json:"withheld,omitempty"`
	// Source is where the fix goes.
	Source record.Source `json:"source,omitzero"`
	// Probe is the first probe that exposed it, if the ordinary lifecycle did not.
	Probe record.Probe `json:"probe,omitempty"`
	// CausedBy is the "check Kind/name" of the finding that this one follows from.
	CausedBy string `json:"causedBy,omitempty"`
	// Cause is that finding's ID.
	Cause ID `json:"cause,omitzero"`
	// Where leads to the proof in the recording.
	Where Where `json:"where,omitzero"`
	// Allowed is the reason of the "allow" entry that matched.
	Allowed  string `json:"allowed,omitempty"`
	Expected bool   `json:"expected,omitempty"`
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

// ID is the same for one fault in every lifecycle and every run.
type ID struct {
	Check   string `json:"check"`
	Release string `json:"release,omitempty"`
	// Object has a "*" for each random namespace, generated suffix and UUID.
	Object record.Ref `json:"object"`
}

// Edit replaces whole lines of a file, which are given without their ends. Old
// begins at Line, counting from 1. With no Old, New goes below that line. Line 0 adds a file.
type Edit struct {
	File string   `json:"file"`
	Line int      `json:"line"`
	Old  []string `json:"old,omitempty"`
	New  []string `json:"new,omitempty"`
}

// Where is a place in a recording.
type Where struct {
	// Lifecycle is 0 for the ordinary lifecycle, and n for Recording.Probes[n-1].
	Lifecycle int `json:"lifecycle,omitempty"`
	// Seconds count from that lifecycle's start.
	Seconds float64 `json:"seconds,omitempty"`
	// UID is the object whose life shows the fault.
	UID string `json:"uid,omitempty"`
	// Container and Line count from 1 in Recording.Containers and its Log.
	Container int `json:"container,omitempty"`
	Line      int `json:"line,omitempty"`
}

// Verdict is the outcome of a scenario.
type Verdict string

// The verdicts.
const (
	Pass         Verdict = "pass"
	Fail         Verdict = "fail"
	Inconclusive Verdict = "inconclusive"
	Skipped      Verdict = "skipped"
)

// Result is a judged scenario, as it stands in the JSON report.
type Result struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	// Reasons say why the verdict is not pass, where the findings don't: what
	// skipped it, its blocking gaps, or the "expect" entries without a match.
	Reasons []string `json:"reasons,omitempty"`
	// Reproduced is set when it passed by finding the bug that it expects.
	Reproduced bool   `json:"reproduced,omitempty"`
	Cluster    string `json:"cluster"`
	Kubernetes string `json:"kubernetes,omitempty"`
	Helm       string `json:"helm,omitempty"`
	// Installer is "flux" or "argocd" where it was one of those.
	Installer string  `json:"installer,omitempty"`
	Seconds   float64 `json:"seconds"`
	// Namespace is the release's, unless it was made up for the run.
	Namespace string `json:"namespace,omitempty"`
	// Dir is the folder that each finding's Source.File is relative to. With several
	// releases it is ".", and each file begins with its chart's folder.
	Dir string `json:"dir,omitempty"`
	// Findings are ordered for reading: each cause, then its consequences.
	Findings []Finding `json:"findings"`
	// Unchecked lists all that the run could not observe, and Caveat sums it up
	// for a headline, as in "2 controllers not run".
	Unchecked []string `json:"unchecked"`
	Caveat    string   `json:"caveat,omitempty"`
	// Gaps has each line of Unchecked with its kind and object.
	Gaps []record.Gap `json:"gaps,omitempty"`
	// UnusedAllow are the "allow" entries that matched nothing in this scenario.
	UnusedAllow []record.Rule `json:"unusedAllow,omitempty"`
}
