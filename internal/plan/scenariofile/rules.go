package scenariofile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v3/pkg/strvals"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/jsonpath"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/text/suggest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// AllProbes stands for every probe, in a file and on the command line.
const AllProbes = "all"

// vocabularies are the rules that admit a fixed set of names.
var vocabularies = map[string]func() []string{"check": CheckNames, "probe": ProbeNames, "gap": catalog.AllowedGaps}

// patterns are the rules that admit text of some form.
var patterns = map[string]func(string) error{
	"case":      checkCaseName,
	"delay":     checkDelay,
	"field":     checkField,
	"glob":      checkGlob,
	"namespace": CheckNamespace,
	"object":    checkObject,
	"range":     checkRange,
	"release":   CheckRelease,
	"set":       func(text string) error { return strvals.ParseInto(text, map[string]any{}) },
}

func applyRule(rule, text string) error {
	if names, ok := vocabularies[rule]; ok {
		return suggest.OneOf(rule, text, names())
	}
	return patterns[rule](text)
}

// CheckNames returns the name of every check.
func CheckNames() []string {
	var names []string
	for _, check := range catalog.Checks {
		names = append(names, check.Name)
	}
	return names
}

// ProbeNames returns the name of every probe, and AllProbes.
func ProbeNames() []string {
	var names []string
	for _, probe := range record.Probes() {
		names = append(names, string(probe))
	}
	return append(names, AllProbes)
}

var objectPattern = regexp.MustCompile(`^[^/\s]+/[^/\s]+$`)

// CheckNamespace says why text cannot name a namespace.
func CheckNamespace(text string) error {
	if len(text) > 63 || len(validation.IsDNS1123Label(strings.ReplaceAll(text, "{random}", "x"))) > 0 {
		return fmt.Errorf("%.80q is not a namespace: use up to 63 lower-case letters, digits and inner dashes, and {random} for a fresh part", text)
	}
	return nil
}

// CheckRelease says why Helm would refuse text as a release's name.
func CheckRelease(text string) error {
	if len(text) > 53 || len(validation.IsDNS1123Subdomain(text)) > 0 {
		return fmt.Errorf("%.80q is not a release name: use up to 53 lower-case letters, digits, and inner dashes and dots", text)
	}
	return nil
}

func checkCaseName(text string) error {
	if strings.ContainsAny(text, "/\n") {
		return fmt.Errorf("the name %.80q may hold neither a slash nor a line break", text)
	}
	return nil
}

func checkObject(text string) error {
	if !objectPattern.MatchString(text) {
		return fmt.Errorf("%.80q is not of the form Kind/name", text)
	}
	return nil
}

func checkGlob(text string) error {
	if slashes := strings.Count(text, "/"); slashes > 1 || slashes == 0 && !strings.Contains(text, "*") {
		return fmt.Errorf("%.80q can match nothing: objects are named Kind/name, without a namespace", text)
	}
	return nil
}

func checkRange(text string) error {
	if _, err := semver.NewConstraint(text); err != nil {
		return fmt.Errorf("%.80q is not a range of versions, such as \">=1.30\"", text)
	}
	return nil
}

// LongestDelay keeps a stand-in within the time for which a run waits for an object to go.
const LongestDelay = time.Minute

func checkDelay(text string) error {
	if delay, err := time.ParseDuration(text); err != nil || delay < 0 || delay > LongestDelay {
		return fmt.Errorf("%.80q is not a time of up to a minute, such as 3s", text)
	}
	return nil
}

// ParseField reads a step's "field", which is a JSONPath with or without its braces, and perhaps a value.
func ParseField(text string) (path *jsonpath.JSONPath, value string, err error) {
	end := strings.LastIndexAny(text, "]}") + 1
	rest, value, _ := strings.Cut(text[end:], "=")
	path = jsonpath.New("field").AllowMissingKeys(true)
	return path, value, path.Parse("{." + strings.TrimLeft(strings.TrimSuffix(text[:end]+rest, "}"), "{.") + "}")
}

func checkField(text string) error {
	if _, _, err := ParseField(text); err != nil {
		return fmt.Errorf("%.80q is not a field, such as status.phase=Bound: %w", text, err)
	}
	return nil
}

// consistent is a mapping whose keys depend on each other.
type consistent interface{ check() error }

func (s Source) check() error {
	if s.Chart != nil && s.Manifests != nil {
		return errors.New(`give "chart" or "manifests", not both`)
	}
	return nil
}

func (s Settings) check() error {
	if s.Releases != nil && (s.Chart != nil || s.Manifests != nil || s.Release != "") {
		return errors.New(`with "releases", each entry has its own "chart" or "manifests", and "release"`)
	}
	if slices.ContainsFunc(s.Expect, func(r Rule) bool { return r.Gap != "" }) {
		return errors.New(`"gap" goes in "allow", not in "expect"`)
	}
	return s.Source.check()
}

func (r Requirement) check() error {
	if r.Chart == nil && len(r.Manifests) == 0 {
		return errors.New(`an entry of "requires" or "releases" needs "chart" or "manifests"`)
	}
	return r.Source.check()
}

func (s Step) check() error {
	actions, creates := 0, len(s.Manifests)+len(s.Objects) > 0
	for _, given := range []bool{creates, s.WaitFor != "", s.Patch != ""} {
		if given {
			actions++
		}
	}
	switch {
	case actions != 1 || len(s.Manifests) > 0 && len(s.Objects) > 0:
		return errors.New(`an entry of "afterInstall" has exactly one of "manifests", "objects", "waitFor" and "patch"`)
	case s.Fate != "" && !creates:
		return errors.New(`"fate" goes with "manifests" or "objects"`)
	case s.WaitFor == "" && s.Condition+s.Field != "":
		return errors.New(`"condition" and "field" go with "waitFor"`)
	case s.WaitFor != "" && s.Owner != "":
		return errors.New(`"owner" goes with "manifests", "objects" or "patch"`)
	case s.Patch == "" && len(s.With)+len(s.Status) > 0, s.Patch != "" && len(s.With)+len(s.Status)+len(s.Owner) == 0:
		return errors.New(`"patch" and "with" go together, or "patch" and "status" or "owner"`)
	}
	return nil
}

func (r Rule) check() error {
	switch {
	case r.Gap != "" && r.Check+r.Code+r.Release != "":
		return errors.New(`an entry for a gap has no "check", "code" or "release"`)
	case r.Gap != "" && r.Reason == "":
		return errors.New(`an entry for a gap needs "reason"`)
	case r.Gap+r.Check == "":
		return errors.New(`the entry needs "check"; one of "allow" may have "gap" instead`)
	case r.Code == "":
		return nil
	}
	return suggest.OneOf("code", r.Code, catalog.CheckNamed(r.Check).Codes)
}
