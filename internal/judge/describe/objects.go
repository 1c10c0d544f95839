package describe

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Objects lists some objects by kind and name, sorted, and shortened if there are many.
func Objects(objects []*index.Object) string {
	var names []string
	for _, o := range objects {
		names = append(names, o.String())
	}
	slices.Sort(names)
	return prose.ShortList(names)
}

// Lifetime says when an object of the given kind, namespace and name existed, as in "Secret/token existed from +2.0s to the
// end".
func Lifetime(rel *index.Release, ref record.Ref) string {
	var spans []string
	for _, o := range rel.Objects.AllNamed(ref) {
		from := "before the run"
		if !o.Created.At.IsZero() {
			from = Offset(rel.Start, o.Created.At)
		}
		to := "the end"
		if !o.End().IsZero() {
			to = Offset(rel.Start, o.End())
		}
		spans = append(spans, "from "+from+" to "+to)
	}
	if len(spans) == 0 {
		return ref.String() + " never existed"
	}
	return ref.String() + " existed " + prose.ShortList(spans)
}

// Origin says where an object came from, as in "release → Deployment/operator → Secret/token".
// It leaves out the pods and ReplicaSets in between, which nobody wrote.
func Origin(o *index.Object) string {
	steps := []string{"release"}
	if o.Party == record.PartyUser {
		steps = []string{"afterInstall"}
	}
	if chain := o.OriginChain(); chain[len(chain)-1].Sample != nil {
		steps = []string{"sample"}
	}
	for _, step := range slices.Backward(o.OriginChain()) {
		madeByController := step.Link == record.LinkOwner && (step.Kind == "Pod" || step.Kind == "ReplicaSet")
		if step == o || !madeByController {
			steps = append(steps, step.String())
		}
	}
	return strings.Join(steps, " → ")
}

// Difference describes a change to a field of an object, as in `changed metadata.labels.tier from "a" to "b"`.
func Difference(o *index.Object, change record.Difference) string {
	switch {
	case o.Is(kube.Secret) && strings.HasPrefix(change.Field, "data"): // the recorded values are only fingerprints
		return "changed " + change.Field
	case change.Old == "":
		return fmt.Sprintf("added %s to %s", prose.Brief(change.New), change.Field)
	case change.New == "":
		return fmt.Sprintf("removed %s from %s", prose.Brief(change.Old), change.Field)
	}
	return fmt.Sprintf("changed %s from %s to %s", change.Field, prose.Brief(change.Old), prose.Brief(change.New))
}
