package judge

import (
	"slices"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// definition is a Check that works on an indexed recording, so that Judge
// builds the index once for all of them.
type definition struct {
	name, summary, doc string
	run                func(*index.Release) []*fault
	// eachCode lets an object have a finding for each code.
	eachCode bool
}

var definitions = map[string]definition{}

// define gives a row of catalog.Checks its code and its manual.
func define(d definition) definition {
	definitions[d.name] = d
	return d
}

// Checks returns every check, causes before their usual consequences.
func Checks() []*Check {
	all := make([]*Check, len(catalog.Checks))
	for i, row := range catalog.Checks {
		d := definitions[row.Name]
		all[i] = &Check{Name: d.name, Summary: d.summary, Doc: d.doc, Codes: slices.Clone(row.Codes), Run: func(rec *record.Recording) []Finding {
			var found []Finding
			for _, f := range d.apply(open(index.ReleaseView(rec, &rec.Release))) {
				found = append(found, f.finding())
			}
			return found
		}}
	}
	return all
}

// open indexes a lifecycle for its release under test.
func open(rec *record.Recording) *index.Release {
	return index.New(rec).Open(&rec.Release, record.PartyRelease)
}

// counts reports whether a check may judge a lifecycle.
func counts(check string, rel *index.Release) bool {
	probe, _ := catalog.ProbeNamed(rel.Probe)
	return probe.Runs(catalog.CheckNamed(check))
}

// apply runs the check if it counts in this lifecycle, and keeps the worst
// finding for each object: a hook may well run twice.
func (d definition) apply(rel *index.Release) []*fault {
	if !counts(d.name, rel) {
		return nil
	}
	var kept []*fault
	type place struct {
		record.Ref
		code string
	}
	at := map[place]int{}
	for _, f := range d.run(rel) {
		f.Check, f.ID = d.name, identify(rel, subject{d.name, f.Object})
		f.ID.Release = rel.Portable(f.of.Name)
		key := place{Ref: f.Object}
		if d.eachCode {
			key.code = f.Code
		}
		if i, seen := at[key]; !seen {
			at[key] = len(kept)
			kept = append(kept, f)
		} else if f.Severity.rank() > kept[i].Severity.rank() {
			kept[i] = f
		}
	}
	return kept
}

func identify(rel *index.Release, s subject) ID {
	return ID{Check: s.check, Release: rel.Portable(rel.Name), Object: rel.PortableRef(s.object)}
}
