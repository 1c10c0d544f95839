package judge

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge/remedy/edit"
	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// findingIn is finding for a scenario whose files are named from dir. Among several releases it says whose it is.
func (f *fault) findingIn(rec *record.Recording, dir string) Finding {
	found := f.finding()
	if len(rec.Stack) == 0 && f.of.Dir == rec.Release.Dir && f.of.Chart == rec.Release.Chart {
		return found
	}
	found.Release = f.ID.Release
	from, err := filepath.Rel(cmp.Or(dir, "."), index.FilePrefix(f.of))
	if err != nil {
		from = index.FilePrefix(f.of)
	}
	if found.Source.File != "" {
		found.Source.File = path.Join(filepath.ToSlash(from), found.Source.File)
	}
	for i, e := range found.Edits {
		found.Edits[i].File = path.Join(filepath.ToSlash(from), e.File)
	}
	if f.of.Dir == "" && len(found.Edits) > 0 {
		found.Withheld = cmp.Or(found.Withheld, "its chart is packaged or remote")
	}
	return found
}

// requiredDenials returns the denials of operators under "requires" that may be why the release failed.
func requiredDenials(rel *index.Release) (found []*fault) {
	failed := len(rel.Required) > 0 && (len(rel.Survivors()[index.StuckOnFinalizer]) > 0 || slices.ContainsFunc(rel.Phases, func(p record.Phase) bool {
		return index.PhaseFailed(&p) && p.Name != record.PhasePrepare && !p.Start.Before(rel.Since)
	}))
	for i := range rel.Required {
		operator := index.New(rel.Recording).Open(&rel.Required[i], record.PartyRequired)
		for _, object := range operator.Denials().Workloads {
			denials := slices.DeleteFunc(slices.Clone(operator.Denials().ByWorkload[object]), func(d *index.Denial) bool {
				target := rel.Objects.Latest(rel.Kinds.Target(d.Request))
				leftBehind := d.Verb == "delete" && target != nil && target.Survived() && rel.ShouldBeGone(target)
				return d.DuringShutdown || !leftBehind && (!failed || !onBehalfOf(rel, d))
			})
			if len(denials) > 0 {
				f := deniedFault(operator, object, denials)
				f.state("it is from \"requires\", and is reported since %s depends on its work", rel.Name)
				f.Withheld = cmp.Or(f.Withheld, `its chart is only under "requires"; list it under "releases" to have it repaired`)
				found = append(found, f)
			}
		}
	}
	return found
}

// onBehalfOf reports whether an operator's request was about a release: about a custom kind that it has, or in its namespace once it was there.
func onBehalfOf(rel *index.Release, d *index.Denial) bool {
	if d.Resource == "leases" || d.Resource == "events" {
		return false
	}
	install := rel.Phase(record.PhaseInstall)
	return install != nil && d.Namespace == rel.Namespace && d.At.After(install.Start) || slices.ContainsFunc(rel.Objects.All, func(o *index.Object) bool {
		return (rel.Owns(o) || o.Party == record.PartyUser) && o.Group == d.Group && rel.Kinds.Resource(o.Ref) == d.Resource && (strings.Contains(o.Group, ".") || o.Name == d.Name)
	})
}

// suspectRequired has what waited in vain follow from the denial of an operator under "requires".
func suspectRequired(rel *index.Release, faults []*fault) {
	for _, denied := range faults {
		for _, f := range faults {
			if denied.of != rel.Release && f.of == rel.Release && (f.phase != nil || f.survivor != nil || f.Check == hookFailed || f.awaited != nil) && !f.static {
				f.suspect(denied.Object, rbacDenied)
			}
		}
	}
}

// qualifyWrongOrder words what the wrong-order probe shows. That is the user's mistake, unless the installer keeps no order.
func qualifyWrongOrder(rel *index.Release, faults []*fault) {
	if rel.Probe != record.ProbeWrongOrder {
		return
	}
	unordered := rel.Environment.Traits.Reconciles && !rel.Environment.Traits.OrdersRemovals
	for _, f := range faults {
		f.state("the releases were uninstalled in the order of their install")
		if unordered {
			f.state("Flux may do just that: it keeps to dependsOn only for installs and upgrades")
		} else if f.Severity == Error {
			f.Severity = Warning
		}
		f.remedy(edit.Change{}, "Uninstall the releases in reverse, each once the one before is gone. To be safe from the wrong order, "+
			"have an operator's chart delete its custom resources in a `pre-delete` hook, and give each hook an account of its own chart.")
	}
}
