package sample

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func widget(name string) string {
	return "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: " + name + "}\n"
}

func namesAndOrigins(examples []Example) (found []string) {
	for _, example := range examples {
		found = append(found, example.Object.GetName()+" "+example.From)
	}
	return found
}

func TestExamplesInARepository(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}}"
	outside := t.TempDir()
	for name, text := range map[string]string{
		"examples/outside.yaml":                 widget("outside"),
		"repo/.git/HEAD":                        "",
		"repo/examples/large.yaml":              widget("large") + "spec: {size: 100, colour: green}\n",
		"repo/examples/deep/small.YML":          "\ufeff" + widget("small") + "---\r\n" + secret,
		"repo/examples/template.yaml":           widget("{{ .Name }}") + "{{- end }}",
		"repo/examples/README.md":               widget("prose"),
		"repo/config/samples/widget.yaml":       widget("scaffolded"),
		"repo/charts/shop/examples/widget.yaml": widget("near"),
		"repo/charts/other/examples/other.yaml": widget("other"),
	} {
		path := filepath.Join(outside, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	link := filepath.Join(outside, "repo/examples/link.yaml")
	if err := os.Symlink(filepath.Join(outside, "examples/outside.yaml"), link); err != nil {
		t.Fatal(err)
	}
	want := []string{
		"near charts/shop/examples/widget.yaml", "scaffolded config/samples/widget.yaml",
		"large examples/large.yaml", "small examples/deep/small.YML",
	}
	got := namesAndOrigins(InRepository(filepath.Join(outside, "repo/charts/shop"), []string{"Widget"}))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestExamplesInTheAnnotation(t *testing.T) {
	examples, err := InAnnotation("- {apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {size: 3}}\n- {}\n-\n")
	if diff := cmp.Diff([]string{"a " + Annotation}, namesAndOrigins(examples)); err != nil || diff != "" {
		t.Fatalf("error %v; (-want +got):\n%s", err, diff)
	}
	examples[0].Object.DeepCopy() // it panics on a number of a type that JSON lacks
	if _, err := InAnnotation("see the README"); err == nil {
		t.Error("text is taken for a list of objects")
	}
}
