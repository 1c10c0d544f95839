package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/internal/plan/manifest"
)

func crdOf(kind, afterSchema string) string {
	return `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: things.example.com
spec:
  names:
    kind: ` + kind + `
  versions:
    - schema:
        openAPIV3Schema:
          type: object

          description: What the author wrote.
` + afterSchema + `      name: v1
`
}

func TestWithoutUnusedSchemas(t *testing.T) {
	const (
		apple = "-- crds/apple.yaml --\n"
		pear  = "-- templates/pear.yaml --\n"
		other = "-- templates/other.yaml --\n"
		// The object that follows the CRD in its template must keep its line.
		configMap = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n"
	)
	both := apple + crdOf("Apple", "") + pear + crdOf("Pear", "") + configMap
	for _, test := range []struct {
		name, files string
		used, whole []string
	}{
		{"no custom resources", both, nil, nil},
		{"Windows line ends", pear + strings.ReplaceAll(crdOf("Pear", ""), "\n", "\r\n"), nil, nil},
		{"a kind in use", both, []string{"Pear"}, []string{"Pear"}},
		{
			"a kind in a script", both + other + configMap + "data: {run.sh: 'echo kind: Apple | kubectl apply -f -'}\n",
			nil, []string{"Apple"},
		},
		{"a kind from an action", pear + crdOf(`{{ print "Pe" "ar" }}`, ""), []string{"Pear"}, []string{"Pear"}},
		{"selectable fields", pear + crdOf("Pear", "      selectableFields: [{jsonPath: .spec.size}]\n"), nil, []string{"Pear"}},
		{"an action that leaves the schema", pear + crdOf("Pear", "          {{- if true }}\n{{- end }}\n"), nil, []string{"Pear"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			p, err := planChart(t, unpack(t, chartFile+test.files))
			must(t, err)
			short := p.WithoutUnusedSchemas(test.used).Main.Objects
			if diff := cmp.Diff(test.whole, kindsWithSchemas(short)); diff != "" {
				t.Errorf("the kinds that keep their schemas (-want +got):\n%s", diff)
			}
			if !slices.EqualFunc(short.Docs, p.Main.Objects.Docs, func(a, b manifest.Doc) bool { return a.Source == b.Source }) {
				t.Error("the objects have moved")
			}
			if diff := cmp.Diff(p.Main.Objects.Files, short.Files); diff != "" {
				t.Errorf("findings would show other templates than the author's (-want +got):\n%s", diff)
			}
		})
	}
}

func kindsWithSchemas(set *manifest.Set) (kinds []string) {
	for _, doc := range set.Docs {
		if strings.Contains(doc.Text(), "What the author wrote.") {
			kinds = append(kinds, kindDefinedBy(doc))
		}
	}
	return kinds
}
