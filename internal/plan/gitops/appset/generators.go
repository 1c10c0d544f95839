package appset

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"dario.cat/mergo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/text/suggest"
)

// parameterSet fills in the template once.
type parameterSet struct {
	// values are nested for Go templates, and otherwise have dotted keys.
	values map[string]any
	// files are those that a git generator read for it.
	files []string
}

// remoteGenerators ask a service for their parameters.
var remoteGenerators = []string{"scmProvider", "pullRequest", "clusterDecisionResource", "plugin"}

// generate runs an entry of a list of generators, and filters the result by the entry's selector.
func (e *expander) generate(generator map[string]any) ([]parameterSet, error) {
	var all []parameterSet
	kinds := slices.DeleteFunc(slices.Sorted(maps.Keys(generator)), func(key string) bool { return key == "selector" })
	if len(kinds) == 0 {
		return nil, errors.New("a generator is empty")
	}
	for _, kind := range kinds {
		sets, err := e.generateKind(kind, generator[kind])
		if err != nil {
			return nil, under(err, kind)
		}
		all = append(all, sets...)
	}
	selector, err := convert[metav1.LabelSelector](generator["selector"])
	if err != nil {
		return nil, under(err, "selector")
	}
	return slices.DeleteFunc(all, func(set parameterSet) bool { return !matches(selector, flatten(set.values)) }), nil
}

func (e *expander) generateKind(kind string, options any) ([]parameterSet, error) {
	switch kind {
	case "list":
		return run(e.list, options)
	case "git":
		return run(e.git, options)
	case "clusters":
		return run(e.clusters, options)
	case "matrix":
		return run(e.matrix, options)
	case "merge":
		return run(e.merge, options)
	}
	if slices.Contains(remoteGenerators, kind) {
		return nil, NotFollowed(fmt.Sprintf("its %s generator asks a service, and is not run", kind))
	}
	return nil, suggest.OneOf("generator", kind, append([]string{"list", "git", "clusters", "matrix", "merge"}, remoteGenerators...))
}

// run converts a generator's options to their type, and runs it.
func run[T any](generator func(T) ([]parameterSet, error), options any) ([]parameterSet, error) {
	typed, err := convert[T](options)
	if err != nil {
		return nil, err
	}
	return generator(typed)
}

// convert turns decoded YAML into a Go type.
func convert[T any](value any) (typed T, err error) {
	body, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(body, &typed)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s of a generator cannot be of the type %s", mismatch.Field, mismatch.Value)
	}
	return typed, err
}

type listGenerator struct {
	Elements     []map[string]any
	ElementsYaml string
}

func (e *expander) list(g listGenerator) ([]parameterSet, error) {
	var sets []parameterSet
	for _, element := range g.Elements {
		if !e.spec.GoTemplate {
			var err error
			if element, err = plainElement(element); err != nil {
				return nil, under(err, "elements")
			}
		}
		sets = append(sets, parameterSet{values: element})
	}
	var more []map[string]any
	if err := yaml.Unmarshal([]byte(g.ElementsYaml), &more); err != nil {
		return nil, under(err, "elementsYaml")
	}
	for _, element := range more {
		sets = append(sets, parameterSet{values: element})
	}
	return sets, nil
}

// plainElement returns the parameters of a list's element without Go templates, which allows only strings.
func plainElement(element map[string]any) (map[string]any, error) {
	parameters := map[string]any{}
	maps.Copy(parameters, element)
	if values, ok := element["values"].(map[string]any); ok {
		delete(parameters, "values")
		for key, value := range values {
			parameters["values."+key] = value
		}
	}
	for _, key := range slices.Sorted(maps.Keys(parameters)) {
		if _, isString := parameters[key].(string); !isString {
			return nil, under(fmt.Errorf("without goTemplate, the parameter %.80q must be a string", key), key)
		}
	}
	return parameters, nil
}

type matrixGenerator struct{ Generators []map[string]any }

// matrix combines each parameter set of its first generator with each of the second, which may use the first's parameters.
func (e *expander) matrix(g matrixGenerator) ([]parameterSet, error) {
	if len(g.Generators) != 2 {
		return nil, fmt.Errorf("a matrix takes 2 generators, and this has %d", len(g.Generators))
	}
	firsts, err := e.generate(g.Generators[0])
	if err != nil {
		return nil, under(err, "generators")
	}
	var sets []parameterSet
	for _, first := range firsts {
		seconds, err := e.generateWith(g.Generators[1], first.values)
		if err != nil {
			return nil, under(err, "generators")
		}
		for _, second := range seconds {
			if key := conflictingKey(first.values, second.values); key != "" && !e.spec.GoTemplate {
				return nil, fmt.Errorf("the generators of a matrix give %.80q different values", key)
			}
			combined, err := overlay(second, first)
			if err != nil {
				return nil, err
			}
			sets = append(sets, combined)
		}
	}
	return sets, nil
}

// generateWith fills in a generator with parameters, and runs it.
func (e *expander) generateWith(generator, parameters map[string]any) ([]parameterSet, error) {
	r := e.newRenderer(parameters)
	filled, err := r.fillGenerator(generator)
	if missing := r.lackedByCluster(); missing != nil {
		return nil, missing
	}
	if err != nil {
		return nil, err
	}
	return e.generate(filled)
}

// conflictingKey returns a key for which two sets have different values, or "".
func conflictingKey(a, b map[string]any) string {
	for _, key := range slices.Sorted(maps.Keys(a)) {
		if other, inBoth := b[key]; inBoth && fmt.Sprint(other) != fmt.Sprint(a[key]) {
			return key
		}
	}
	return ""
}

// overlay returns a new set with the parameters of top merged over those of base.
func overlay(base, top parameterSet) (parameterSet, error) {
	values := map[string]any{}
	maps.Copy(values, runtime.DeepCopyJSON(base.values))
	err := mergo.Merge(&values, runtime.DeepCopyJSON(top.values), mergo.WithOverride)
	return parameterSet{values, slices.Concat(base.files, top.files)}, err
}

type mergeGenerator struct {
	Generators []map[string]any
	MergeKeys  []string
}

// merge returns the parameter sets of its first generator. Each is overridden by the later ones with the same merge keys.
func (e *expander) merge(g mergeGenerator) ([]parameterSet, error) {
	if len(g.Generators) < 2 || len(g.MergeKeys) == 0 {
		return nil, errors.New("a merge takes mergeKeys and at least 2 generators")
	}
	base, keys, err := e.generateKeyed(g.Generators[0], g.MergeKeys)
	if err != nil {
		return nil, err
	}
	for _, generator := range g.Generators[1:] {
		overrides, overrideKeys, err := e.generateKeyed(generator, g.MergeKeys)
		if err != nil {
			return nil, err
		}
		for i, key := range overrideKeys {
			if at := slices.Index(keys, key); at >= 0 && err == nil {
				base[at], err = overlay(base[at], overrides[i])
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return base, nil
}

// generateKeyed runs a generator of a merge. It also returns the values of each set's merge keys, as one text.
func (e *expander) generateKeyed(generator map[string]any, mergeKeys []string) (sets []parameterSet, keys []string, err error) {
	if sets, err = e.generate(generator); err != nil {
		return nil, nil, under(err, "generators")
	}
	for _, set := range sets {
		values := map[string]any{}
		for _, name := range mergeKeys {
			values[name] = set.values[name]
		}
		key, _ := json.Marshal(values) // they were read from YAML
		if slices.Contains(keys, string(key)) {
			return nil, nil, under(fmt.Errorf("a generator of a merge gives %.200s twice", key), "mergeKeys")
		}
		keys = append(keys, string(key))
	}
	return sets, keys, nil
}

// flatten returns nested values as strings under dotted keys. The items of a list have their index as their key.
func flatten(values map[string]any) map[string]string {
	flat := map[string]string{}
	var add func(key string, value any)
	add = func(key string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for inner, item := range value {
				add(key+"."+inner, item)
			}
		case []any:
			for i, item := range value {
				add(key+"."+strconv.Itoa(i), item)
			}
		default:
			flat[key] = fmt.Sprint(value)
		}
	}
	for key, value := range values {
		add(key, value)
	}
	return flat
}

// matches reports whether labels satisfy a selector. Unlike that of Kubernetes, it takes any text as a value.
func matches(selector metav1.LabelSelector, labels map[string]string) bool {
	for key, want := range selector.MatchLabels {
		if value, exists := labels[key]; !exists || value != want {
			return false
		}
	}
	for _, requirement := range selector.MatchExpressions {
		value, exists := labels[requirement.Key]
		isIn := exists && slices.Contains(requirement.Values, value)
		satisfies := map[metav1.LabelSelectorOperator]bool{
			metav1.LabelSelectorOpIn:           isIn,
			metav1.LabelSelectorOpNotIn:        !isIn,
			metav1.LabelSelectorOpExists:       exists,
			metav1.LabelSelectorOpDoesNotExist: !exists,
		}
		if !satisfies[requirement.Operator] {
			return false
		}
	}
	return true
}
