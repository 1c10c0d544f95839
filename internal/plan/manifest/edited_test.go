package manifest

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

func TestWithEdits(t *testing.T) {
	const original = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {own: old, patched: old}\n"
	dir := testfiles.Tree{"all.yaml": original}.Enter(t)
	docs, err := Parse("all.yaml", strings.Replace(original, "patched: old", "patched: built", 1))
	if err != nil {
		t.Fatal(err)
	}
	built := &Set{Docs: docs, Files: map[string]string{"all.yaml": original}}
	edit := func(text string) (*Set, error) {
		return built.WithEdits(dir, userfile.Overlay{filepath.Join(dir, "all.yaml"): text})
	}

	set, err := edit(strings.Replace(original, "own: old", "own: new", 1) + "---\n" + strings.Replace(original, "a}", "b}", 1))
	if err != nil || len(set.Docs) != 2 {
		t.Fatalf("got %v, %v", set, err)
	}
	if data := set.Docs[0].Object["data"].(map[string]any); data["own"] != "new" || data["patched"] != "built" {
		t.Errorf("got %v", data)
	}
	if data := built.Docs[0].Object["data"].(map[string]any); data["own"] != "old" {
		t.Errorf("the original has changed: %v", data)
	}
	if _, err := edit(strings.Replace(original, "patched: old", "patched: new", 1)); err == nil {
		t.Error("an edit of a patched field was taken")
	}
}
