package manifest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/lifecycle/lifecycle/internal/model/kube"
)

func write(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func expectDocs(t *testing.T, set *Set, want ...string) {
	t.Helper()
	var got []string
	for _, doc := range set.Docs {
		got = append(got, fmt.Sprintf("%s:%d %s", doc.Source.File, doc.Source.Line, kube.RefOf(doc.Unstructured)))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

const mixed = `---
# only a comment
---
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Secret
    metadata: {name: a}
---
---
apiVersion: batch/v1
kind: Job
metadata: {generateName: b-}
`

func TestLoadReadsFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(mixed)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean": mixed, "CRLF": strings.ReplaceAll(mixed, "\n", "\r\n"), "BOM": "\ufeff" + mixed, "UTF-16": utf16,
	} {
		t.Run(name, func(t *testing.T) {
			dir := write(t, map[string]string{"dé ploy/all.yml": text, "dé ploy/README.md": "# not YAML: ["})
			set, err := Load(dir, []string{dir})
			if err != nil {
				t.Fatal(err)
			}
			expectDocs(t, set, "dé ploy/all.yml:8 Secret/a", "dé ploy/all.yml:13 Job/b-")
		})
	}
}

func TestADocumentsLastLineKeepsItsEnd(t *testing.T) {
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData:\n  key: |\n    line\n"
	docs, err := Parse("a.yaml", secret+"---\n"+secret)
	if err != nil || len(docs) != 2 {
		t.Fatalf("got %d objects, %v", len(docs), err)
	}
	for _, doc := range docs {
		if got := kube.Field(doc.Unstructured, "stringData", "key"); got != "line\n" {
			t.Errorf("got %q", got)
		}
	}
}

func TestLoadNamesTheFileTheLineAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		mixed + "---\nkind: Pod\nspec:\n\tx: 1\n":  "bad.yaml:18: this line is indented with a tab",
		mixed + "---\nkind: Pod\nspec: a: b\n":     "bad.yaml:17: mapping values are not allowed",
		"```yaml\n" + mixed:                        "bad.yaml:1: this is a Markdown fence",
		"kind:\u00a0Pod\napiVersion: v1\n":         "bad.yaml:1: this line has a no-break space",
		mixed + "---\nmetadata: {name: x}\n":       `bad.yaml:16: the object lacks "kind"`,
		mixed + "---\nkind: Pod\napiVersion: v1\n": "bad.yaml:16: the Pod lacks metadata.name",
		"# caf\xe9\n" + mixed:                      "bad.yaml:1: this is not UTF-8 text",
		strings.Repeat("#", maxFileSize+1):         "bad.yaml: it is larger than the limit of 64 MiB",
		"# nothing\n":                              "bad.yaml: holds no Kubernetes objects",
	} {
		dir := write(t, map[string]string{"bad.yaml": text})
		if _, err := Load(dir, []string{filepath.Join(dir, "bad.yaml")}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestKustomizationKeepsEachObjectsFile(t *testing.T) {
	dir := write(t, map[string]string{
		"kustomization.yaml":      "namePrefix: p-\nresources: [base]\n",
		"base/kustomization.yaml": "resources: [role.yaml]\n",
		"base/role.yaml":          "apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: r}\n",
	})
	set, err := Load(dir, []string{dir})
	if err != nil {
		t.Fatal(err)
	}
	expectDocs(t, set, "base/role.yaml:2 Role/p-r")
	if annotations := set.Docs[0].GetAnnotations(); len(annotations) > 0 {
		t.Errorf("the object gained the annotations %v", annotations)
	}
}

func TestLocateTellsDocumentsOfOneKindApart(t *testing.T) {
	const template = `kind: RoleBinding
subjects:
  - kind: ServiceAccount
---
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-web
---
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-cleanup
`
	docs, err := Parse("t.yaml", "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: x-cleanup\n---\n"+
		"apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: x-web\n")
	if err != nil {
		t.Fatal(err)
	}
	set := &Set{Docs: docs, Files: map[string]string{"t.yaml": template}}
	set.Locate()
	expectDocs(t, set, "t.yaml:9 ServiceAccount/x-cleanup", "t.yaml:5 ServiceAccount/x-web")
}

func TestLocateGoesByTheNameBeforeALongScript(t *testing.T) {
	const secret = "kind: Secret\napiVersion: v1\nmetadata:\n  name: %s\n"
	docs, err := Parse("a.yaml", fmt.Sprintf(secret, "shop-script"))
	if err != nil {
		t.Fatal(err)
	}
	set := Set{Docs: docs, Files: map[string]string{
		"a.yaml": fmt.Sprintf(secret, "{{ .Release.Name }}-login") + "---\n" +
			fmt.Sprintf(secret, "{{ .Release.Name }}-script") + strings.Repeat("  not rendered\n", 50),
	}}
	set.Locate()
	if set.Docs[0].Source.Line != 6 {
		t.Errorf("got line %d", set.Docs[0].Source.Line)
	}
}
