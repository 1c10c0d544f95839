package plant

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/plan/standin"
)

func TestNamesPassTheirFilter(t *testing.T) {
	for pattern, want := range map[string][]string{
		`^persistentvolumeclaim/data-shop-[0-9]+$`: {"data-shop-0"},
		`shop-\(wal\|log\)-.*`:                     {"shop-wal-0", "shop-log-0", "shop-wal-0-shop-log-0"},
		`-cache-\d{2}\s`:                           {"a-cache-00"},
		`not found`:                                nil,
		`(`:                                        nil,
	} {
		if diff := cmp.Diff(want, Names([]string{pattern})); diff != "" {
			t.Errorf("%s (-want +got):\n%s", pattern, diff)
		}
	}
}

func TestLabelsMeetTheirSelector(t *testing.T) {
	for _, text := range []string{"a=b,c", "a in (b,c),a!=b,!d", "a notin (b),a", "n>3,m<2"} {
		selector, err := labels.Parse(text)
		if err != nil || !selector.Matches(labels.Set(Labels(selector))) {
			t.Errorf("%s: got %v, %v", text, Labels(selector), err)
		}
	}
}

func TestACustomObjectHasWhatItsSchemaRequires(t *testing.T) {
	var crd standin.CRD
	if err := yaml.Unmarshal([]byte(`spec: {versions: [{name: v1, schema: {openAPIV3Schema: {properties: {spec: {
		type: object, required: [size, tier, code, hosts], oneOf: [{required: [since]}], properties: {
		size: {type: integer, minimum: 3}, tier: {type: string, enum: [gold]}, 
code: {type: string, pattern: "^x[0-9]{2}$"}, other: {type: string},
		since: {type: string, format: date}, 
hosts: {type: array, minItems: 1, items: {type: string, minLength: 2}}}}}}}}]}`), &crd); err != nil {
		t.Fatal(err)
	}
	u := New(schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Shop"}, "a", &crd)
	Set(u, []string{"spec", "rules", "0", "host"}, "b")
	got, _ := json.Marshal(u.Object["spec"])
	want := `{"code":"x00","hosts":["nothing.invalid"],"rules":[{"host":"b"}],"since":"2000-01-01","size":3,"tier":"gold"}`
	if string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSiblingNames(t *testing.T) {
	got := SiblingNames([]string{"^persistentvolumeclaim/data-shop-", "^cache-shop-[0-9]+$", "Running"}, "shop")
	if diff := cmp.Diff([]string{"data-shop-other-0", "cache-shop-other-0"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
