package proof

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/lifecycle/lifecycle/pkg/record"
)

func at(second int) time.Time { return time.Unix(1e9+int64(second), 0) }

var byInstaller = record.Actor{User: record.UserInstaller, Party: record.PartyRelease}

// lifecycleOf returns a recording whose phases take ten seconds each.
func lifecycleOf(probe record.Probe, phases ...record.PhaseName) *record.Recording {
	r := &record.Recording{Probe: probe, Start: at(0), Release: record.Release{Name: "shop", Namespace: "tenant"}}
	for i, name := range phases {
		r.Phases = append(r.Phases, record.Phase{Name: name, Start: at(10 * i), End: at(10*i + 9)})
	}
	return r
}

// add records an object that the install made, and that was deleted at a second unless that is 0.
func add(r *record.Recording, kind, name string, deleted int) *record.Object {
	o := record.Object{
		Ref: record.Ref{Kind: kind, Namespace: "tenant", Name: name}, UID: kind + name, Party: record.PartyRelease,
		Created: record.Act{At: at(1), By: byInstaller},
	}
	if deleted > 0 {
		o.Deleted = record.Act{At: at(deleted), By: byInstaller}
		o.Gone = at(deleted)
	}
	r.Objects = append(r.Objects, o)
	return &r.Objects[len(r.Objects)-1]
}

func TestOfRepairProbe(t *testing.T) {
	upgrades := []record.PhaseName{record.PhaseInstall, record.PhaseUpgrade, record.PhaseUpgrade, record.PhaseUninstall}
	beside := []record.PhaseName{record.PhaseInstall, record.PhaseNeighbour, record.PhaseUninstall}
	for want, c := range map[string]struct {
		phases []record.PhaseName
		stage  func(*record.Recording)
	}{
		"": {upgrades, func(r *record.Recording) {
			add(r, "Secret", "key", 31)
			add(r, "ConfigMap", "unused", 11)
		}},
		"failure: the upgrade to the edited chart failed: refused": {upgrades, func(r *record.Recording) {
			r.Phases[2].Error = "refused"
		}},
		"failure: its proof could not be run: the disk is full": {upgrades, func(r *record.Recording) {
			r.Gaps = []record.Gap{{Message: "the disk is full", Blocking: true}}
		}},
		"loss: the uninstall failed after the upgrade": {upgrades, func(r *record.Recording) { r.Phases[3].Error = "refused" }},
		"loss: the upgrade deleted Secret/key":         {upgrades, func(r *record.Recording) { add(r, "Secret", "key", 21) }},
		"loss: the upgrade deleted ServiceAccount/web": {upgrades, func(r *record.Recording) {
			add(r, "ServiceAccount", "web", 11)
			add(r, "Pod", "web", 31).State = json.RawMessage(`{"spec":{"serviceAccountName":"web"}}`)
		}},
		"loss: the upgrade changed data.password of Secret/key": {upgrades, func(r *record.Recording) {
			add(r, "Secret", "key", 31).Upgraded = []record.Difference{{Field: "data.password", Old: "a", New: "b"}}
		}},
		"loss: the uninstall took ConfigMap/theirs from a second release": {beside, func(r *record.Recording) {
			add(r, "ConfigMap", "theirs", 21).Party = record.PartyNeighbour
		}},
		"failure: under the release name shop, Secret/token stays": {beside, func(r *record.Recording) {
			add(r, "Secret", "token", 0)
		}},
	} {
		probe, whole := lifecycleOf(record.ProbeRepair, c.phases...), lifecycleOf("", record.PhaseInstall, record.PhaseUninstall)
		c.stage(probe)
		whole.Probes = []*record.Recording{probe}
		var got []string
		seen := OfRepairProbe(whole, []record.Ref{{Kind: "Secret", Name: "token"}})
		if seen.Failure != nil {
			got = append(got, "failure: "+seen.Failure.What)
		}
		for _, loss := range seen.Losses {
			got = append(got, "loss: "+loss.What)
		}
		if strings.Join(got, "\n") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOfNewRunFindsDataThatNoLongerStays(t *testing.T) {
	for kind, isData := range map[string]bool{"PersistentVolumeClaim": true, "Secret": true, "ConfigMap": false} {
		before := lifecycleOf("", record.PhaseInstall, record.PhaseUninstall)
		after := lifecycleOf("", record.PhaseInstall, record.PhaseUninstall)
		add(before, "PersistentVolumeClaim", "kept", 0)
		add(after, "PersistentVolumeClaim", "kept", 0)
		add(before, kind, "a", 0)
		add(after, kind, "a", 11)
		if harm := OfNewRun(before, after); (harm != nil && harm.DestroysData) != isData {
			t.Errorf("%s: got %+v", kind, harm)
		}
	}
}
