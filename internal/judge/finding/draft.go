package finding

import (
	"cmp"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/describe"
	"github.com/lifecycle/lifecycle/internal/judge/remedy"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Draft is a finding while it is being judged. A check creates it and describes the fault.
// Later steps relate it to other findings and to gaps, by its Properties and never by its text.
// The fields that Finding also has mean the same there.
type Draft struct {
	// Release is the release whose object and files the finding names.
	Release *index.Release
	// JudgedRelease is the release that the check ran on. It differs from Release
	// only for a fault of an operator under "requires".
	JudgedRelease *index.Release
	// Check is the entry in catalog.Checks of the check that reported the fault.
	Check catalog.Check
	ID    ID

	Code         string
	Detail       string
	Severity     Severity
	Object       record.Ref
	About        string
	Source       record.Source
	Where        Where
	DestroysData bool
	Withheld     string
	Probe        record.Probe
	Values       record.Settings
	Allowed      string
	Expected     bool

	Properties
	// Suspects are the findings that would explain this one if they exist, the likeliest first.
	Suspects []Suspect
	// Cause is the finding that matched the first of Suspects for which there is one, or nil.
	Cause *Draft

	sentences []string
	evidence  []string
	advice    []string
	intents   []remedy.Intent
	// editsDiscarded is set when the proposed edits would do harm. The intents then serve only to find the finding's Source.
	editsDiscarded bool
	// keepingIntents are set by ProposeToKeepData, and adviceOfCause by PreferAdviceOfCause.
	keepingIntents []remedy.Intent
	adviceOfCause  bool
	// demoted is set by DemoteToNote.
	demoted bool
}

// Suspect is a possible cause of a finding. It stands for any other finding about Object whose check has Role.
type Suspect struct {
	Object record.Ref
	Role   catalog.Role
}

// New returns a new draft with the severity Error. Its Source is the object's template, if the chart renders the object.
func New(rel *index.Release, object record.Ref) *Draft {
	d := &Draft{Release: rel, Severity: Error, Object: object}
	if m := rel.Manifests.Get(object); m != nil {
		d.Source = m.Source
		d.About = describe.Hook(m)
	}
	return d
}

// ForManifest is like New, for a fault that the rendered manifest proves by itself, whatever happened on the cluster.
func ForManifest(rel *index.Release, m *record.Manifest) *Draft {
	d := New(rel, rel.Manifests.InstalledRef(m))
	d.ProvenByManifests = true
	d.Source = m.Source // several manifests may have that name
	return d
}

// ForHook is like New, for a fault in one execution of a hook.
func ForHook(rel *index.Release, hook *index.HookRun) *Draft {
	d := New(rel, hook.Ref)
	d.Hook = hook
	d.Source = hook.Manifest.Source
	d.About = describe.Hook(hook.Manifest)
	if hook.Object != nil {
		d.Where.UID = hook.Object.UID
	}
	return d
}

// Identify records which check reported the draft and which release it ran on, and gives the draft its ID.
func (d *Draft) Identify(check catalog.Check, judged *index.Release) {
	d.Check = check
	d.JudgedRelease = judged
	d.ID = ID{Check: check.Name, Release: judged.Portable(d.Release.Name), Object: judged.PortableRef(d.Object)}
}

// Key returns the key that the finished finding will have.
func (d *Draft) Key() Key { return Finding{ID: d.ID, Code: d.Code, Detail: d.Detail}.Key() }

// HasRole reports whether the check that reported the draft has any of the given roles.
func (d *Draft) HasRole(roles catalog.Role) bool { return d.Check.Role.Has(roles) }

// EffectiveRank returns the rank of the draft's severity, or 0 if the scenario allows or expects it.
func (d *Draft) EffectiveRank() int {
	if d.Allowed != "" || d.Expected {
		return 0
	}
	return d.Severity.Rank()
}

// Suspect names possible causes of this finding: any finding about the object whose check has one of the roles. List the
// likeliest role first. Package causes later links the draft to the first such finding that exists.
func (d *Draft) Suspect(object record.Ref, roles ...catalog.Role) {
	for _, role := range roles {
		d.Suspects = append(d.Suspects, Suspect{Object: object, Role: role})
	}
}

// SuspectPodFailure names as possible causes all the faults that keep the pods of a Job or a workload from doing their work.
func (d *Draft) SuspectPodFailure(workload record.Ref) {
	d.Suspect(workload, catalog.MissingServiceAccount, catalog.MissingDependency, catalog.DeniedRequest, catalog.FailedHook)
}

// Finish returns the finding, with the proposed intents turned into edits.
func (d *Draft) Finish() Finding {
	fix := remedy.Resolve(d.Release, d.intents)
	if d.editsDiscarded {
		fix = remedy.Fix{Source: fix.Source}
	}
	advice := fix.Spell(d.adviceText())
	found := Finding{
		ID:           d.ID,
		Check:        d.Check.Name,
		Code:         d.Code,
		Detail:       d.Detail,
		Severity:     d.Severity,
		Object:       d.Object,
		About:        d.About,
		Message:      d.Message(),
		Evidence:     append([]string{}, d.evidence...),
		Fix:          strings.Join(append([]string{advice}, fix.Preview...), "\n"),
		Advice:       advice,
		DestroysData: d.DestroysData,
		Withheld:     cmp.Or(d.Withheld, fix.Withheld),
		Source:       cmp.Or(fix.Source, d.Source),
		Probe:        d.Probe,
		Values:       d.Values,
		Where:        d.Where,
		Allowed:      d.Allowed,
		Expected:     d.Expected,
	}
	for _, edit := range fix.Edits {
		found.Edits = append(found.Edits, Edit(edit))
	}
	for _, edit := range remedy.Resolve(d.Release, d.keepingIntents).Edits {
		found.KeepingEdits = append(found.KeepingEdits, Edit(edit))
	}
	for file, lines := range remedy.Hunks(d.Release, fix.Edits) {
		found.Diffs = append(found.Diffs, Diff{File: file, Lines: lines})
	}
	if d.Cause != nil {
		found.Cause = d.Cause.ID
		found.CausedBy = d.Cause.Check.Name + " " + d.Cause.Object.String()
	}
	return found
}
