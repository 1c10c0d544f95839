package plant

import (
	"cmp"
	"math"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	"github.com/lifecycle/lifecycle/internal/model/kube"
)

// formats holds a valid string for each format that a schema may ask for.
var formats = map[string]string{
	"byte":      "YQ==",
	"cidr":      "192.0.2.0/24",
	"date":      "2000-01-01",
	"date-time": "2000-01-01T00:00:00Z",
	"duration":  "1s",
	"email":     "a@nothing.invalid",
	"ipv4":      "192.0.2.1",
	"ipv6":      "2001:db8::1",
	"uri":       "https://nothing.invalid",
	"uuid":      "00000000-0000-4000-8000-000000000000",
}

// example returns a minimal value that is valid under a schema. It does not try to meet CEL rules.
func example(s apiextensionsv1.JSONSchemaProps) any {
	switch {
	case s.Default != nil && s.Type != "object":
		return *kube.Decode[any](s.Default.Raw)
	case len(s.Enum) > 0:
		return *kube.Decode[any](s.Enum[0].Raw)
	case s.XIntOrString, s.Type == "integer", s.Type == "number":
		lowest := math.Ceil(ptr.Deref(s.Minimum, 0))
		highest := math.Floor(ptr.Deref(s.Maximum, math.MaxInt32))
		return int64(min(highest, max(1, lowest)))
	case s.Type == "boolean":
		return false
	case s.Type == "string":
		text := cmp.Or(append(matching(s.Pattern), formats[s.Format], "a")...)
		minLength := min(int(ptr.Deref(s.MinLength, 0)), 256)
		return text + strings.Repeat(text[len(text)-1:], max(0, minLength-len(text)))
	case s.Type == "array":
		items := []any{}
		for range min(ptr.Deref(s.MinItems, 0), 8) {
			if s.Items != nil && s.Items.Schema != nil {
				items = append(items, example(*s.Items.Schema))
			}
		}
		return items
	}
	required := slices.Clone(s.Required)
	for _, choices := range [][]apiextensionsv1.JSONSchemaProps{s.OneOf, s.AnyOf} {
		if len(choices) > 0 {
			required = append(required, choices[0].Required...)
		}
	}
	fields := map[string]any{}
	for _, key := range required {
		fields[key] = example(s.Properties[key])
	}
	return fields
}
