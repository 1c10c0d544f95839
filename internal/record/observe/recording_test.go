package observe

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestWhatNoPartyChangedIsRecorded(t *testing.T) {
	// Each object's initial value, where one is kept.
	near := map[string]string{"app/edited": "old", "app/deleted": "", "app/new": ""}
	all := map[string]string{
		"app/edited": "old", "app/deleted": "", "app/new": "",
		"far/edited": "old", "far/deleted": "", "far/new": "",
	}
	for name, test := range map[string]struct {
		alone, audited bool
		want           map[string]string
		gap            bool
	}{
		"alone":             {true, true, all, false},
		"beside others":     {false, true, near, true},
		"someone's cluster": {true, false, near, true},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFeed(t, Scope{Namespaces: []string{"app"}, Everything: test.alone}, test.audited)
			for _, namespace := range []string{"app", "far"} {
				for _, name := range []string{"untouched", "edited", "restored", "deleted"} {
					f.show(configMap(namespace, name, "old"), false)
				}
			}
			f.MarkInstall()
			for _, namespace := range []string{"app", "far"} {
				restored := configMap(namespace, "restored", "old")
				restored.SetResourceVersion("3")
				f.show(restored, false)
				f.show(configMap(namespace, "edited", "new"), false)
				f.show(configMap(namespace, "deleted", "old"), true)
				f.show(configMap(namespace, "new", "new"), false)
				f.show(configMap(namespace, "fleeting", "new"), true)
			}
			r := record.Recording{Release: record.Release{Namespace: "app"}}
			f.Fill(&r)
			got := map[string]string{}
			for _, o := range r.Objects {
				got[o.UID] = kube.Metadata(o.Initial).Labels["value"]
			}
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if slices.ContainsFunc(r.Gaps, func(gap record.Gap) bool { return gap.Kind == record.GapShared }) != test.gap {
				t.Errorf("got the gaps %+v", r.Gaps)
			}
		})
	}
}

func TestMaskingARecordingLeavesTheViewAlone(t *testing.T) {
	f := newFeed(t, Scope{Everything: true}, true)
	f.install("settings")
	var r record.Recording
	f.Fill(&r)
	r.Requests[0].Name = "[masked]"
	if name := f.View().Requests[0].Name; name != "settings" {
		t.Errorf("the view's request is now for %q", name)
	}
}
