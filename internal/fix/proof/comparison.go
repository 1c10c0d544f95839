package proof

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// comparison is the chart before and after the edits, under one set of values.
type comparison struct {
	variant       variant
	before, after *rendering
	// pairs has an entry for each object of either rendering.
	pairs []pair
}

// pair is one object before and after the edits. One side is nil if the edits add or drop it.
type pair struct {
	before, after *object
	// changed holds the paths of the fields in which the sides differ because of the edits.
	changed []string
}

// changedUnder reports whether a field has changed whose path holds one of the parts.
func (p pair) changedUnder(parts ...string) bool {
	return slices.ContainsFunc(p.changed, func(path string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(path, part) })
	})
}

// isEdited reports whether both sides exist and differ.
func (p pair) isEdited() bool { return len(p.changed) > 0 }

// field names one field of the objects that come from one place in a template.
type field struct {
	source record.Source
	path   string
}

// compare pairs the objects of two renderings. It leaves out the fields that also differ between two renderings
// of the unedited chart: those are random or hold the time, and so say nothing about the edits.
func (r *Renders) compare(v variant, before, after *rendering) *comparison {
	c := &comparison{variant: v, before: before, after: after, pairs: match(before, after)}
	random := sync.OnceValue(func() map[*object][]string { return randomFields(before, r.renderUnedited(v)) })
	for i, p := range c.pairs {
		c.pairs[i].changed = slices.DeleteFunc(differences(p), func(path string) bool {
			f := field{p.before.doc.Source, path}
			// A rendering is costly, so a field that has once proved steady is taken to be so under all values.
			r.steady[f] = r.steady[f] || !slices.Contains(random()[p.before], path)
			return !r.steady[f]
		})
	}
	return c
}

func randomFields(first, second *rendering) map[*object][]string {
	fields := map[*object][]string{}
	if second != nil {
		for _, p := range match(first, second) {
			fields[p.before] = differences(p)
		}
	}
	return fields
}

// match pairs objects by their names, and then the rest by their files and kinds.
func match(before, after *rendering) []pair {
	pairs := make([]pair, len(before.objects))
	taken := map[*object]bool{}
	take := func(candidates []*object, fits func(*object) bool) *object {
		for _, o := range candidates {
			if !taken[o] && fits(o) {
				taken[o] = true
				return o
			}
		}
		return nil
	}
	for i, old := range before.objects {
		pairs[i] = pair{before: old, after: take(after.byRef[old.Ref], func(o *object) bool { return o.file() == old.file() })}
	}
	for i, old := range before.objects {
		if pairs[i].after == nil {
			pairs[i].after = take(after.objects, func(o *object) bool { return o.file() == old.file() && o.kind() == old.kind() })
		}
	}
	for _, o := range after.objects {
		if !taken[o] {
			pairs = append(pairs, pair{after: o})
		}
	}
	return pairs
}

// checksum matches a hash, such as a pod's annotation that follows the text of a ConfigMap's template.
var checksum = regexp.MustCompile(`^[0-9a-f]{32,}$`)

// differences returns the paths of the fields in which the sides of a pair differ. It has none if a side is missing.
func differences(p pair) (paths []string) {
	if p.before == nil || p.after == nil || reflect.DeepEqual(p.before.doc.Object, p.after.doc.Object) {
		return nil
	}
	old, current := p.before.fields(), p.after.fields()
	all := maps.Clone(old)
	maps.Copy(all, current)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		isChecksum := strings.Contains(path, ".annotations.") && checksum.MatchString(old[path]) && checksum.MatchString(current[path])
		if old[path] != current[path] && !isChecksum {
			paths = append(paths, path)
		}
	}
	return paths
}
