package adopt

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var (
	timestamp = regexp.MustCompile(`\d{8,}`)
	// madeUp matches what $RANDOM, a hash, mktemp and a pod's name give. The last has no vowels.
	madeUp = regexp.MustCompile(`^[^aeiouy]{5,}$|\d{3}|\d[A-Za-z].*\d|[A-Za-z].*\d[A-Za-z].|^\d[A-Za-z].{3}`)
)

// glob returns a "Kind/name" that also matches a finding's object in the next run.
// Its ID has a "*" for what is known to be random. This adds one for what only
// looks so, and stands nowhere in the chart: a glob that is too wide costs little.
func glob(object record.Ref, r *record.Recording) string {
	name := kube.NamePart.ReplaceAllStringFunc(object.Name, func(part string) string {
		if r == nil || strings.Contains(r.Release.Name, part) || slices.ContainsFunc(slices.Collect(maps.Values(r.Release.Files)), func(text string) bool { return strings.Contains(text, part) }) {
			return part
		}
		if slices.ContainsFunc(r.Release.Manifests, func(m record.Manifest) bool { return bytes.Contains(m.Body, []byte(part)) }) || !madeUp.MatchString(part) {
			return timestamp.ReplaceAllString(part, "*")
		}
		return "*"
	})
	// A slash would make the glob look like a name with a namespace.
	return object.Kind + "/" + strings.ReplaceAll(name, "/", "*")
}
