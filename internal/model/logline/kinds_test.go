package logline_test

import (
	"testing"

	"github.com/lifecycle/lifecycle/internal/model/logline"
)

func TestNeededKinds(t *testing.T) {
	const missing = `no matches for kind \"Application\" in version \"argoproj.io/v1alpha1\"`
	for _, c := range []struct {
		log              string
		hasCrashed, want bool
	}{
		{`{"msg":"Reconciler error","error":"failed to list: ` + missing + `"}`, false, true},
		{`{"msg":"if kind is a CRD, it should be installed before calling Start","error":"` + missing + `"}`, false, true},
		{`{"msg":"skipping an optional integration","error":"` + missing + `"}`, false, false},
		{`setup failed: no matches for kind "Application" in version "argoproj.io/v1alpha1"`, true, true},
	} {
		kinds := logline.NeededKinds(c.log, c.hasCrashed)
		if got := len(kinds) == 1 && kinds[0].String() == "argoproj.io/v1alpha1, Kind=Application"; got != c.want {
			t.Errorf("%s: got %v", c.log, kinds)
		}
	}
}
