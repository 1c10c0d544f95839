package edit

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const role = `kind: Role
metadata:
  name: a # hunter2
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]`

func chart(t *testing.T, text string) (repository string, folder *os.Root) {
	t.Helper()
	repository = t.TempDir()
	testfiles.Tree{"shop/role.yaml": text, "outside.yaml": text}.Write(t, repository)
	folder, err := os.OpenRoot(filepath.Join(repository, "shop"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = folder.Close() })
	return repository, folder
}

func TestGitTakesTheDiff(t *testing.T) {
	want := strings.NewReplacer(
		"[get]", "[get, watch]", "metadata:\n", "metadata:\n  namespace: b\n", "name: a", "name: b-a",
	).Replace(role)
	for name, save := range map[string]func(string) string{
		"plain":               func(text string) string { return text + "\n" },
		"no final newline":    func(text string) string { return text },
		"CRLF":                func(text string) string { return strings.ReplaceAll(text+"\n", "\n", "\r\n") },
		"CRLF and no newline": func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
	} {
		t.Run(name, func(t *testing.T) {
			repository, folder := chart(t, save(role))
			masked := &record.Recording{}
			masked.Release.Files = map[string]string{"role.yaml": strings.ReplaceAll(role, "hunter2", "***")}
			m := &record.Manifest{
				Ref: record.Ref{Name: "a"}, Source: record.Source{File: "role.yaml", Line: 1},
				Body: json.RawMessage(`{"rules":[{"apiGroups":[""],"resources":["secrets"],"verbs":["get"]}]}`),
			}
			reread := FromDisk(masked, func(*record.Release) (Folder, []string) { return folder, nil })
			template := Open(m, index.ManifestsOf(&reread.Release))
			verbs := template.AddRules(rule("", "secrets", "watch"), nil)[0]
			var edits []Edit
			for _, c := range []Change{
				verbs, verbs, template.Nest(template.Path("metadata"), "namespace: b"),
				template.Rename("b-"),
			} {
				e, _ := c.Edit()
				edits = append(edits, e)
			}
			patches, err := Apply(folder, edits)
			if err != nil {
				t.Fatal(err)
			}
			git := exec.Command("git", "apply")
			patches[0].File = "shop/" + patches[0].File
			git.Dir, git.Stdin = repository, strings.NewReader(patches[0].Diff())
			if out, err := git.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			if got := testfiles.Read(t, filepath.Join(repository, "shop/role.yaml")); got != save(want) || got != patches[0].New {
				t.Errorf("got %q, want %q", got, save(want))
			}
		})
	}
}

func TestApplyRefuses(t *testing.T) {
	repository, folder := chart(t, role)
	if err := os.Symlink("../outside.yaml", filepath.Join(repository, "shop/link.yaml")); err != nil {
		t.Fatal(err)
	}
	kind := []string{"kind: Role"}
	for want, edits := range map[string][]Edit{
		"role.yaml:1: two edits overlap":       {{"role.yaml", 1, kind, []string{"a"}}, {"role.yaml", 1, kind, []string{"b"}}},
		"role.yaml:2: the file no longer says": {{"role.yaml", 2, kind, nil}},
		"role.yaml:9: the file no longer says": {{"role.yaml", 9, nil, kind}},
		"charts/db/a.yaml is not a file":       {{"charts/db/a.yaml", 1, kind, nil}},
		"../outside.yaml is not a file":        {{"../outside.yaml", 1, kind, nil}},
		"link.yaml is not a file":              {{"link.yaml", 1, kind, nil}},
	} {
		if _, err := Apply(folder, edits); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
