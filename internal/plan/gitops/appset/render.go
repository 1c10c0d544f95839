package appset

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// renderer fills in templates with one set of parameters.
type renderer struct {
	*expander
	parameters map[string]any
	options    []string
	// lacked are the labels and annotations that the templates needed and the cluster does not have.
	lacked []string
}

func (e *expander) newRenderer(parameters map[string]any) *renderer {
	return &renderer{expander: e, parameters: parameters, options: e.spec.GoTemplateOptions}
}

// fillMap returns a copy of decoded YAML in which each key and each string is filled in.
func (r *renderer) fillMap(fields map[string]any) (map[string]any, error) {
	filled := map[string]any{}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if fields[key] == nil { // Argo CD drops it, even from a chart's values
			continue
		}
		name, err := r.fillText(key)
		if err == nil {
			filled[name], err = r.fill(fields[key])
		}
		if err != nil {
			return nil, under(err, key)
		}
	}
	return filled, nil
}

func (r *renderer) fill(value any) (_ any, err error) {
	switch value := value.(type) {
	case string:
		return r.fillText(value)
	case map[string]any:
		return r.fillMap(value)
	case []any:
		items := make([]any, len(value))
		for i := 0; i < len(value) && err == nil; i++ {
			items[i], err = r.fill(value[i])
		}
		return items, err
	}
	return value, nil
}

// fillGenerator fills in the second generator of a matrix. An entry of its "values" that needs the generator's own
// parameters stays as it is.
func (r *renderer) fillGenerator(generator map[string]any) (map[string]any, error) {
	generator = runtime.DeepCopyJSON(generator)
	strict := r.newRenderer(r.parameters)
	strict.options = []string{"missingkey=error"}
	valuesByKind := map[string]map[string]string{}
	for kind := range generator {
		values, found, _ := unstructured.NestedStringMap(generator, kind, "values")
		if !found {
			continue
		}
		for key, value := range values {
			if filled, err := strict.fillText(value); err == nil {
				values[key] = filled
			}
		}
		valuesByKind[kind] = values
		unstructured.RemoveNestedField(generator, kind, "values")
	}
	filled, err := r.fillMap(generator)
	for kind, values := range valuesByKind {
		if err == nil {
			err = unstructured.SetNestedStringMap(filled, values, kind, "values")
		}
	}
	return filled, err
}

var (
	placeholder = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	// clusterKey matches the use of one of a cluster's labels or annotations.
	clusterKey = regexp.MustCompile(`metadata\.(labels|annotations)(?:\.| +")([\w./-]+)`)
	// templateOptions are all that text/template knows. It panics at any other.
	templateOptions = []string{"missingkey=default", "missingkey=invalid", "missingkey=zero", "missingkey=error"}
)

// fillText fills in one string. Without Go templates, a placeholder that names no parameter stays as it is.
func (r *renderer) fillText(text string) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	if r.spec.GoTemplate {
		filled, err := r.execute(text)
		if err != nil || strings.Contains(filled, "<no value>") {
			r.noteLacked(text)
		}
		return filled, err
	}
	return placeholder.ReplaceAllStringFunc(text, func(tag string) string {
		name := strings.TrimSpace(tag[2 : len(tag)-2])
		if value, ok := r.parameters[name].(string); ok {
			return value
		}
		if strings.HasPrefix(name, "metadata.") {
			r.noteLacked(name)
		}
		return tag
	}), nil
}

func (r *renderer) execute(text string) (string, error) {
	parsed, err := template.New("template").Funcs(functions()).Option(r.options...).Parse(text)
	if err != nil {
		return "", errors.New(strings.TrimPrefix(err.Error(), "template: "))
	}
	var filled strings.Builder
	if err := parsed.Execute(&filled, r.parameters); err != nil {
		return "", errors.New(strings.TrimPrefix(err.Error(), "template: "))
	}
	return filled.String(), nil
}

// noteLacked notes the labels and annotations that a template names and the cluster does not have.
func (r *renderer) noteLacked(text string) {
	if _, isForCluster := r.parameters["nameNormalized"]; !isForCluster {
		return
	}
	has := flatten(r.env.Cluster.metadata())
	for _, match := range clusterKey.FindAllStringSubmatch(text, -1) {
		key := match[1] + "." + match[2]
		if _, exists := has[key]; !exists {
			r.lacked = ordered.Add(r.lacked, key)
		}
	}
}

// lackedByCluster returns a NotFollowed if the templates needed something that the cluster does not have.
func (r *renderer) lackedByCluster() error {
	if len(r.lacked) == 0 {
		return nil
	}
	return NotFollowed(fmt.Sprintf("it needs the cluster's %s; %s", strings.Join(r.lacked, ", "), adviceToDescribeCluster))
}

// functions are those of Argo CD's Go templates. None reads the environment or the network.
var functions = sync.OnceValue(func() template.FuncMap {
	all := sprig.TxtFuncMap()
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(all, name)
	}
	all["normalize"] = normalize
	all["slugify"] = slugify
	all["fromYaml"] = fromYAML[map[string]any]
	all["fromYamlArray"] = fromYAML[[]any]
	all["toYaml"] = func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
	return all
})

func fromYAML[T any](text string) (value T, err error) {
	err = yaml.Unmarshal([]byte(text), &value)
	return value, err
}

var notInDNSName = regexp.MustCompile(`[^a-z0-9.-]`)

// normalize turns a text into a DNS name.
func normalize(text string) string {
	name := notInDNSName.ReplaceAllString(strings.ToLower(text), "-")
	return strings.Trim(name[:min(len(name), validation.DNS1123SubdomainMaxLength)], "-.")
}

var separators = regexp.MustCompile(`[.-]+`)

// slugify turns its last argument into a DNS label. Before it may come the greatest length, and whether to cut between words.
func slugify(arguments ...any) (string, error) {
	limit, wholeWords, text := 50, true, ""
	for _, argument := range arguments {
		switch argument := argument.(type) {
		case int:
			limit = argument
		case bool:
			wholeWords = argument
		case string:
			text = argument
		default:
			return "", fmt.Errorf("it takes no %T", argument)
		}
	}
	slug := separators.ReplaceAllString(normalize(text), "-")
	if limit <= 0 || len(slug) <= limit {
		return slug, nil
	}
	if end := strings.LastIndex(slug[:limit+1], "-"); wholeWords && end > 0 {
		limit = end
	}
	return strings.Trim(slug[:limit], "-"), nil
}
