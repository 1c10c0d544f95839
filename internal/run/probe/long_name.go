package probe

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/run/release"
	"github.com/lifecycle/lifecycle/internal/run/script"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// longName gives the release the longest name that Helm allows.
var longName = Probe{Name: record.ProbeLongName, Scripts: longNameScripts}

func longNameScripts(p *plan.Plan, _ *index.Release) []script.Script {
	// The long name begins with the usual one, since a chart may insist on that.
	name := (p.Main.ReleaseName() + "-with-the-longest-name-that-helm-allows-any-release-to-have")[:kube.MaxReleaseName]
	if strings.HasSuffix(name, "-") {
		name = strings.TrimSuffix(name, "-") + "x"
	}
	long, err := p.Main.Renamed(name)
	if err != nil || name == p.Main.ReleaseName() { // a chart is right to refuse a name that it cannot handle
		return nil
	}
	if long.Objects != nil && slices.EqualFunc(p.Main.Objects.Docs, long.Objects.Docs, sameNameLabelsAndSpec) {
		return nil // the release's name is used nowhere that has a limit
	}
	s := script.Base(p)
	s.Open = script.OpenUnderTest(release.Main, long)
	s.AfterInstall = nil // "afterInstall" names the objects of the usual release
	return []script.Script{s}
}

func sameNameLabelsAndSpec(a, b manifest.Doc) bool {
	sameMetadata := a.GetName() == b.GetName() && maps.Equal(a.GetLabels(), b.GetLabels())
	return sameMetadata && reflect.DeepEqual(a.Object["spec"], b.Object["spec"])
}
