package judge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const leftoverChange = "leftover-change"

var _ = define(definition{
	name:    leftoverChange,
	summary: "The release changed an object that was there before it, and did not undo that.",
	doc: `The whole cluster is compared with what it was before the install. A hook or an operator has left a taint, a label, an annotation, a finalizer or any other field different: on a Node, on the default ServiceAccount, on the default StorageClass, in a shared ConfigMap. The finding names the field, both values and who wrote it.

Not a fault: what controllers change by themselves, a status, and the annotation of "kubectl rollout restart". A label or an annotation on the release's own namespace is a warning.

To fix it, undo the change in a delete hook, or make it on an object of the release's own.`,
	run: func(rel *index.Release) (found []*fault) {
		uninstall := rel.Phase(record.PhaseUninstall)
		for _, o := range rel.Objects.All {
			if len(o.Unrestored) == 0 || rel.Owns(o) || o.Is(kube.Lease) || o.Terminating() || rel.UninstallBlocked() {
				continue
			}
			differences := slices.DeleteFunc(slices.Clone(o.Unrestored), func(d record.Difference) bool { return !rel.IsActor(d.By) })
			if whose := foreign(rel, o); len(differences) > 0 && (whose == "" || changeFault(rel, o, whose, uninstall.Start) == nil) {
				found = append(found, unrestoredFault(rel, o, differences))
			}
		}
		return found
	},
})

func unrestoredFault(rel *index.Release, o *index.Object, differences []record.Difference) *fault {
	f := newFault(rel, o.Ref)
	f.Where.UID, f.survivor = o.UID, o
	var writers, fields []string
	for _, d := range differences {
		writers, fields = ordered.Add(writers, who(rel, d.By)), ordered.Add(fields, d.Field)
		f.prove(d.At, "%s %s", who(rel, d.By), differenceText(o, d))
	}
	first := differences[0]
	if len(differences) == 1 {
		f.is("unrestored", "%s %s, and the uninstall did not undo that.", writers[0], differenceText(o, first))
	} else {
		f.is("unrestored", "%s changed its %s, and the uninstall did not undo that.", prose.List(writers, "and"), prose.ShortList(fields))
	}
	onlyMarks := !slices.ContainsFunc(fields, func(field string) bool { return !prose.Mentions(field, "metadata.labels", "metadata.annotations") })
	if o.Ref == kube.RefTo(kube.Namespace, "", rel.Namespace) && onlyMarks {
		f.Severity = Warning
	}
	var source *record.Manifest
	if pod := rel.Objects.Pod(first.By.Pod); pod != nil {
		source = pod.OriginManifest()
	}
	if !suspectRestorers(rel, f, o) {
		f.remedy(template(rel, source).Place(-1), "Undo it in a `post-delete` hook, or make the change on an object of the release's own.")
	}
	return f
}

// differenceText is such as `set metadata.labels.tier from "a" to "b"`.
func differenceText(o *index.Object, d record.Difference) string {
	switch {
	case o.Is(kube.Secret) && strings.HasPrefix(d.Field, "data"): // its values are only fingerprints
		return "changed " + d.Field
	case d.Old == "":
		return fmt.Sprintf("added %s to %s", prose.Brief(d.New), d.Field)
	case d.New == "":
		return fmt.Sprintf("removed %s from %s", prose.Brief(d.Old), d.Field)
	}
	return fmt.Sprintf("changed %s from %s to %s", d.Field, prose.Brief(d.Old), prose.Brief(d.New))
}

// suspectRestorers blames a delete hook that was refused, or failed, on its way to the object.
func suspectRestorers(rel *index.Release, f *fault, o *index.Object) bool {
	for _, h := range rel.Hooks {
		refused := slices.ContainsFunc(rel.Denials().ByWorkload[h.Ref], func(d *index.Denial) bool { return d.Resource == rel.Kinds.Resource(o.Ref) })
		if h.RanInUninstall() && (refused || h.FailedItsPhase() && rel.RBAC().May(h.ServiceAccount(), o.Ref, "patch", "update")) {
			f.suspectTrouble(h.Ref)
			f.remedy(template(rel, h.Manifest).Place(-1), "Fix %s, the hook that should undo it.", h.Ref)
			return true
		}
	}
	return false
}
