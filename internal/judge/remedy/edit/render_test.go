package edit

import (
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	yaml "go.yaml.in/yaml/v3"
	helmchart "helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

const (
	objectFile  = "templates/objects.yaml"
	helpersFile = "templates/_helpers.tpl"
)

// testChart holds the texts of a chart's files.
type testChart map[string]string

func (c testChart) ReadFile(name string) ([]byte, error) { return []byte(c[name]), nil }

func (c testChart) String() string {
	return c[objectFile] + c[helpersFile] + c["values.yaml"]
}

// render returns the objects that Helm's engine gives with a user's values. Unlike Helm, it refuses a duplicate key.
func (c testChart) render(t *testing.T, userValues string) []manifest.Doc {
	t.Helper()
	loaded := &helmchart.Chart{Metadata: &helmchart.Metadata{Name: "shop"}}
	for _, name := range []string{objectFile, helpersFile} {
		loaded.Templates = append(loaded.Templates, &helmchart.File{Name: name, Data: []byte(c[name])})
	}
	defaults, defaultsErr := chartutil.ReadValues([]byte(c["values.yaml"]))
	values, valuesErr := chartutil.ReadValues([]byte(userValues))
	rendered, renderErr := engine.Render(loaded, chartutil.Values{
		"Values":  chartutil.CoalesceTables(values, defaults),
		"Release": map[string]any{"Name": "shop", "Namespace": "tenant"},
	})
	text := rendered["shop/"+objectFile]
	docs, parseErr := manifest.Parse(objectFile, text)
	if err := errors.Join(defaultsErr, valuesErr, renderErr, parseErr, decodeStrictly(text)); err != nil {
		t.Fatalf("with the values %q: %v in\n%s", userValues, err, c)
	}
	set := manifest.Set{Docs: docs, Files: c}
	set.Locate()
	return docs
}

func decodeStrictly(text string) error {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var object map[string]any
		if err := decoder.Decode(&object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// manifest returns the nth object that the chart renders with its defaults.
func (c testChart) manifest(t *testing.T, n int) *record.Manifest {
	t.Helper()
	doc := c.render(t, "")[n]
	body, _ := doc.MarshalJSON()
	return &record.Manifest{Ref: kube.RefOf(doc.Unstructured), Source: doc.Source, Hook: kube.HookOf(doc.Unstructured), Body: body}
}

// open returns the template of the nth object.
func (c testChart) open(t *testing.T, n int) Template {
	t.Helper()
	return Open(c.manifest(t, n), index.ManifestsOf(&record.Release{Files: maps.Clone(c)}))
}

// edit makes changes in the chart. It reports false, and makes none, if one of them has no edit.
func (c testChart) edit(t *testing.T, changes ...Change) bool {
	t.Helper()
	var edits []Edit
	for _, change := range changes {
		e, ok := change.Edit()
		if !ok {
			return false
		}
		edits = append(edits, e)
	}
	patches, err := Apply(c, edits)
	if err != nil {
		t.Fatalf("%v in\n%s", err, c)
	}
	for _, patch := range patches {
		c[patch.File] = patch.New
	}
	return true
}

func rule(group, resource, verb string, names ...string) []rbacv1.PolicyRule {
	return []rbacv1.PolicyRule{
		{APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: names, Verbs: []string{verb}},
	}
}

// permissions returns what a role allows, sorted, as "verb resource.group names".
func permissions(role manifest.Doc) []string {
	var all []string
	for _, rule := range kube.As[rbacv1.Role](role.Unstructured).Rules {
		for _, verb := range rule.Verbs {
			resource := strings.TrimSuffix(strings.Join(rule.Resources, ",")+"."+rule.APIGroups[0], ".")
			all = append(all, strings.Join(append([]string{verb, resource}, rule.ResourceNames...), " "))
		}
	}
	slices.Sort(all)
	return all
}
