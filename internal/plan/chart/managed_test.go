package chart

import (
	"testing"

	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

func TestHooksWithVersionSuffix(t *testing.T) {
	for tag, want := range map[string]int{
		`1.{{ .Capabilities.KubeVersion.Minor }}`:                        1,
		`{{ .Capabilities.KubeVersion.Version }}`:                        1,
		`1.{{ .Capabilities.KubeVersion.Minor | regexFind "[0-9]+" }}`:   0,
		`{{ .Capabilities.KubeVersion.Version | regexFind "v[0-9.]+" }}`: 0,
		`1.34.0`: 0,
	} {
		dir := t.TempDir()
		testfiles.Tree{"Chart.yaml": "{apiVersion: v2, name: shop, version: 1.2.3}", "templates/hook.yaml": `
apiVersion: v1
kind: Pod
metadata: {name: tidy, annotations: {helm.sh/hook: pre-delete}}
spec:
  containers:
    - image: kubectl:` + tag,
		}.Write(t, dir)
		c, err := Load(Source{Ref: dir})
		if err != nil {
			t.Fatal(err)
		}
		r := Release{Chart: c, Release: "shop", Namespace: "a"}
		set, err := r.Prerender("1.34.3")
		if err != nil {
			t.Fatal(err)
		}
		if got := r.HooksWithVersionSuffix(set, "1.34.3"); len(got) != want {
			t.Errorf("%s: got %v, want %d hooks", tag, got, want)
		}
	}
}
