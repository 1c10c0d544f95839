//go:build tools

package apps

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// TestToolFlux compares the objects of each Flux Kustomization with those of "flux build kustomization --dry-run".
// LIFECYCLE_TEST_FLUX_REPOSITORIES may list further checkouts to compare.
func TestToolFlux(t *testing.T) {
	own := enter(t, twoClusters)
	for _, root := range append([]string{own}, filepath.SplitList(os.Getenv("LIFECYCLE_TEST_FLUX_REPOSITORIES"))...) {
		s := library.newSearch([]string{root}, gitops.Finder{})
		s.walkFlux()
		var units, objects int
		for _, c := range s.clusters {
			for _, u := range c.units[1:] {
				compareWithFlux(t, u)
				units++
				objects += len(u.objects)
			}
		}
		t.Logf("%s: %d Kustomizations with %d objects", root, units, objects)
		if root == own && units != 7 {
			t.Errorf("compared %d Kustomizations", units)
		}
	}
}

func compareWithFlux(t *testing.T, u *unit) {
	name := u.declaration.GetName()
	body, err := u.declaration.MarshalJSON()
	file := filepath.Join(t.TempDir(), "kustomization.json")
	if err != nil || u.err != nil || os.WriteFile(file, body, 0o600) != nil {
		t.Errorf("%s: %v, %v", name, err, u.err)
		return
	}
	var stderr bytes.Buffer
	command := exec.Command("flux", "build", "kustomization", name, "--dry-run", "--namespace", u.declaration.GetNamespace(),
		"--path", u.kustomization.Dir, "--kustomization-file", file, "--ignore-paths", ".sops.yaml")
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		t.Errorf("%s: %v: %s", name, err, &stderr)
		return
	}
	docs, err := manifest.Parse(name, string(output))
	if err != nil {
		t.Fatal(err)
	}
	want, got := map[record.Ref]values{}, map[record.Ref]values{}
	for _, doc := range docs {
		want[kube.RefOf(doc.Unstructured)] = doc.Object
	}
	for _, o := range u.objects {
		got[kube.RefOf(o.Unstructured)] = o.Object
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-flux +ours):\n%s", name, diff)
	}
}
