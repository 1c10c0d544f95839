package analysis

import (
	"maps"
	"reflect"
	"slices"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// WhyNotTheReleases says why the release's uninstall must not delete or change an object, in words that follow "but it". It
// returns "" for an object that the release may delete or change.
func WhyNotTheReleases(rel *index.Release, o *index.Object) string {
	isEphemeral := o.Kind == "Event" || o.Is(kube.Lease) && o.Party != record.PartyBystander || o.Link == record.LinkNamespace
	install := rel.Phase(record.PhaseInstall)
	// What a required operator creates after the install began is probably for the release.
	precedesInstall := install != nil && o.Created.At.Before(install.Start)
	wasThereBefore := o.Party == record.PartyCluster && o.Created.At.IsZero() ||
		o.Party == record.PartyHarness && o.Is(kube.Namespace)
	switch {
	case isEphemeral:
		return ""
	case o.Party == record.PartyBystander && o.Parent == "":
		return "is not the release's"
	case o.Party == record.PartyUser && o.Fate == record.FateKept:
		return `has "fate: kept"`
	case o.Party == record.PartyNeighbour && !o.BelongsToHook():
		return "belongs to another release"
	case o.Party == record.PartyRequired && precedesInstall:
		return `was installed by "requires"`
	case wasThereBefore && rel.Manifests.Get(o.Ref) == nil:
		return "was there before the release"
	}
	return ""
}

// ChangedByUninstall returns the write with which the uninstall changed an object, and the top-level fields
// that it changed. It returns no fields if there was no such write, or if a long-running controller made it.
func ChangedByUninstall(rel *index.Release, o *index.Object, uninstall *record.Phase) (write record.Act, fields []string) {
	first := slices.IndexFunc(o.Changes, func(change record.Act) bool { return rel.IsActor(change.By) })
	// If the release changed the object earlier, its uninstall may well be changing it back.
	if first < 0 || o.Changes[first].At.Before(uninstall.Start) || o.Before == nil {
		return record.Act{}, nil
	}
	write = o.Changes[first]
	if pod := rel.Objects.Pod(write.By.Pod); pod != nil && !pod.TopOwner().IsHook() {
		return record.Act{}, nil
	}
	return write, changedFields(o)
}

// changedFields lists the fields that differ before and after the uninstall.
// It leaves out the status, finalizers and owners, which an uninstall rightly tidies.
func changedFields(o *index.Object) []string {
	before := *kube.Decode[map[string]any](o.Before)
	after := *kube.Decode[map[string]any](o.State)
	var fields []string
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(before)), slices.Sorted(maps.Keys(after))) {
		if key != "metadata" && key != "status" && !reflect.DeepEqual(before[key], after[key]) {
			fields = ordered.Add(fields, key)
		}
	}
	oldMetadata := kube.Metadata(o.Before)
	if !maps.Equal(oldMetadata.Labels, o.Meta.Labels) {
		fields = append(fields, "labels")
	}
	if !maps.Equal(oldMetadata.Annotations, o.Meta.Annotations) {
		fields = append(fields, "annotations")
	}
	return fields
}

// ManifestOfActor returns the manifest of the Job or workload whose pod made a request, or nil if no such pod made it.
func ManifestOfActor(rel *index.Release, actor record.Actor) *record.Manifest {
	if pod := rel.Objects.Pod(actor.Pod); pod != nil {
		return pod.OriginManifest()
	}
	return nil
}
