package run

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func init() { probes[record.ProbeLongName] = probe{scripts: longNameScripts} }

func longNameScripts(plan *Plan, _ *record.Recording) []script {
	// The name still begins as it did, since a chart may insist on that.
	name := (plan.main.Release.Release + "-with-the-longest-name-that-helm-allows-any-release-to-have")[:kube.MaxReleaseName]
	if strings.HasSuffix(name, "-") {
		name = strings.TrimSuffix(name, "-") + "x"
	}
	long, err := plan.main.with(func(b *bundle) { b.Release.Release = name })
	// A chart that refuses such a name does right.
	if err != nil || name == plan.main.Release.Release || long.objects != nil && slices.EqualFunc(plan.main.objects.Docs, long.objects.Docs, sameNames) {
		return nil
	}
	s := ordinaryScript(plan)
	s.open, s.afterInstall = openUnderTest(long, name), nil // afterInstall names the usual release's objects
	return []script{s}
}

func sameNames(a, b manifest.Doc) bool {
	return a.GetName() == b.GetName() && maps.Equal(a.GetLabels(), b.GetLabels()) && reflect.DeepEqual(a.Object["spec"], b.Object["spec"])
}
