package chart

import (
	"errors"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// This file finds the values that a chart leaves to its user, and without which it does not render.

// mostRequired bounds the renders that look for further required values.
const mostRequired = 10

// MissingValues returns the lines of a scenario file that give a release the values for want of which it does not render.
// It returns "" if it fails for another reason.
func (r Release) MissingValues(kubernetes string) string {
	var missing map[string]any
	for range mostRequired {
		_, err := r.render(kubernetes, chartutil.DefaultVersionSet, engine.Render)
		failure, failed := errors.AsType[RenderError](err)
		if !failed {
			break
		}
		keys := r.emptyValuesBehind(failure)
		if len(keys) == 0 {
			break
		}
		// Helm stops at the first missing value, so the next shows only once this one is set.
		for _, key := range keys {
			missing = withValue(missing, key, "CHANGE-ME")
			r.Values = withValue(r.Values, key, "example")
		}
	}
	if missing == nil {
		return ""
	}
	lines, _ := yaml.Marshal(map[string]any{"values": missing}) // strings and maps always marshal
	return strings.TrimSpace(string(lines))
}

// emptyValuesBehind returns the keys of the empty values that a failure asks for.
func (r Release) emptyValuesBehind(failure RenderError) []string {
	values := r.resolvedValues()
	isSet := func(key string) bool { return valueAt(values, key) != nil && valueAt(values, key) != "" }
	if keys := keysInSchemaError(r.Name(), failure.helmMessage); len(keys) > 0 {
		return slices.DeleteFunc(keys, isSet)
	}
	place := templateInMessage.FindStringSubmatch(failure.helmMessage)
	if place == nil {
		return nil
	}
	paths := slices.Concat(pathsDemandedBy(templateTexts(r.loaded), failure), pathsNamedIn(failure, place[1], values))
	for _, path := range paths {
		if key := keyIn(place[1], path); !isSet(key) {
			return []string{key} // a chart that tests several values often needs only one of them
		}
	}
	return nil
}

// pathsDemandedBy returns the values of the call of required or fail whose message a failure has. Helm's error has the
// line of the outermost include, and not that of the call.
func pathsDemandedBy(texts map[string]string, failure RenderError) [][]string {
	hasMessage := func(call gotemplate.Call) bool {
		if len(call.Arguments) == 0 {
			return false
		}
		message, err := strconv.Unquote(call.Arguments[0])
		return err == nil && strings.HasSuffix(failure.helmMessage, ": "+message)
	}
	var paths [][]string
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if !prose.Mentions(texts[name], "required", "fail") {
			continue
		}
		for _, action := range gotemplate.Read(texts[name]).Actions() {
			if slices.ContainsFunc(action.Calls("required"), hasMessage) {
				paths = append(paths, action.ValuePaths()...)
			} else if slices.ContainsFunc(action.Calls("fail"), hasMessage) && action.Branch != nil {
				paths = append(paths, action.Branch.Block.Branches[0].Opener.ValuePaths()...)
			}
		}
	}
	return paths
}

var (
	// nilValueError captures the value that a template read below one that is not set.
	nilValueError = regexp.MustCompile(`at <\$?\.Values\.([\w.]+)>: (?:nil pointer|invalid value|wrong type for value)`)
	dottedWord    = regexp.MustCompile(`\w+(?:\.\w+)*`)
)

// pathsNamedIn returns the values that the message of a failure in a template names, if their default is an empty text.
func pathsNamedIn(failure RenderError, template string, values map[string]any) [][]string {
	if match := nilValueError.FindStringSubmatch(failure.helmMessage); match != nil {
		return [][]string{strings.Split(match[1], ".")}
	}
	var paths [][]string
	for _, word := range dottedWord.FindAllString(messagePrefix.ReplaceAllString(failure.helmMessage, ""), -1) {
		if path := strings.Split(strings.TrimPrefix(word, "Values."), "."); valueAt(values, keyIn(template, path)) == "" {
			paths = append(paths, path)
		}
	}
	return paths
}

var (
	// schemaViolation captures the place and the complaint in a line of Helm's error about values.schema.json.
	schemaViolation = regexp.MustCompile(`^- at '([^']*)': (.*)`)
	quotedProperty  = regexp.MustCompile(`'([^']+)'`)
)

// keysInSchemaError returns the keys of the values that a chart's schema refuses, or asks for in vain.
func keysInSchemaError(chartName, message string) []string {
	var keys []string
	subchart := ""
	for line := range strings.SplitSeq(message, "\n") {
		// Each chart's violations follow a line with its name.
		if name, isHeading := strings.CutSuffix(line, ":"); isHeading && !strings.Contains(name, " ") {
			subchart = name
			if name == chartName {
				subchart = ""
			}
		}
		match := schemaViolation.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		add := func(property string) {
			pointer := path.Join("/", subchart, match[1], property)
			keys = ordered.Add(keys, strings.ReplaceAll(pointer[1:], "/", "."))
		}
		if !strings.HasPrefix(match[2], "missing propert") {
			add("")
			continue
		}
		for _, property := range quotedProperty.FindAllStringSubmatch(match[2], -1) {
			add(property[1])
		}
	}
	return ordered.Without(keys, []string{""})
}
