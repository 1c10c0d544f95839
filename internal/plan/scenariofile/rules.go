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
)

// AllProbes stands for every probe, in a file and on the command line.
const AllProbes = "all"

// nameRules maps a value of the struct tag "rule" to a function that lists all the names which the rule accepts.
var nameRules = map[string]func() []string{
	"check": CheckNames, "fault": checksAndCodes, "probe": ProbeNames, "gap": catalog.AllowedGaps,
}

// formatRules maps a value of the struct tag "rule" to a function that validates the syntax of a string.
var formatRules = map[string]func(string) error{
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
	if rule == "fault" {
		return checkFault(text)
	}
	if names, ok := nameRules[rule]; ok {
		return suggest.OneOf(rule, text, names())
	}
	return formatRules[rule](text)
}

// CheckNames returns the name of every check.
func CheckNames() []string {
	var names []string
	for _, check := range catalog.Checks {
		names = append(names, check.Name)
	}
	return names
}

// checksAndCodes returns the name of every check, alone and with each of its codes, as in "leftover/lock".
func checksAndCodes() []string {
	names := CheckNames()
	for _, check := range catalog.Checks {
		for _, code := range check.Codes {
			names = append(names, check.Name+"/"+code)
		}
	}
	return names
}

// checkFault accepts what checksAndCodes lists. Its error says whether the check or the code is unknown.
func checkFault(text string) error {
	check, code, hasCode := strings.Cut(text, "/")
	if err := suggest.OneOf("check", check, CheckNames()); err != nil || !hasCode {
		return err
	}
	return suggest.OneOf("code", code, catalog.CheckNamed(check).Codes)
}

// ProbeNames returns the name of every probe, and AllProbes.
func ProbeNames() []string {
	var names []string
	for _, probe := range catalog.SelectableProbes() {
		names = append(names, string(probe))
	}
	return append(names, AllProbes)
}

var objectPattern = regexp.MustCompile(`^[^/\s]+/[^/\s]+$`)

// CheckNamespace returns an error if text is not a valid namespace. It may hold "{random}".
func CheckNamespace(text string) error {
	if len(text) > 63 || len(validation.IsDNS1123Label(strings.ReplaceAll(text, "{random}", "x"))) > 0 {
		const advice = "use up to 63 lower-case letters, digits and inner dashes, and {random} for a fresh part"
		return fmt.Errorf("%.80q is not a namespace: %s", text, advice)
	}
	return nil
}

// CheckRelease returns an error if Helm would refuse text as a release's name.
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

// LongestDelay is the maximum of "releaseAfter". It is shorter than the time for which a run waits for a deleted object to
// disappear.
const LongestDelay = time.Minute

func checkDelay(text string) error {
	if delay, err := time.ParseDuration(text); err != nil || delay < 0 || delay > LongestDelay {
		return fmt.Errorf("%.80q is not a time of up to a minute, such as 3s", text)
	}
	return nil
}

// ParseField parses the "field" of an "afterInstall" step, such as "status.phase=Bound" or "{.status.url}".
// It is a JSONPath, whose braces and leading dot are optional, and then optionally "=" and a value.
func ParseField(text string) (path *jsonpath.JSONPath, value string, err error) {
	// A filter such as [?(@.type=="Ready")] holds "=" too, so the value can only begin after the last bracket.
	end := strings.LastIndexAny(text, "]}") + 1
	rest, value, _ := strings.Cut(text[end:], "=")
	bare := strings.TrimLeft(strings.TrimSuffix(text[:end]+rest, "}"), "{.")
	path = jsonpath.New("field").AllowMissingKeys(true)
	return path, value, path.Parse("{." + bare + "}")
}

func checkField(text string) error {
	if _, _, err := ParseField(text); err != nil {
		return fmt.Errorf("%.80q is not a field, such as status.phase=Bound: %w", text, err)
	}
	return nil
}

// keyCombination is implemented by the types in which some keys require or exclude others.
type keyCombination interface{ checkCombination() error }

func (s Source) checkCombination() error {
	if s.Chart != nil && s.Manifests != nil {
		return errors.New(`give "chart" or "manifests", not both`)
	}
	return nil
}

func (s Settings) checkCombination() error {
	if s.Releases != nil && (s.Chart != nil || s.Manifests != nil || s.Release != "") {
		return errors.New(`with "releases", each entry has its own "chart" or "manifests", and "release"`)
	}
	if slices.ContainsFunc(s.Expect, func(r Rule) bool { return r.Gap != "" }) {
		return errors.New(`"gap" goes in "allow", not in "expect"`)
	}
	return s.Source.checkCombination()
}

func (r Requirement) checkCombination() error {
	if r.Chart == nil && len(r.Manifests) == 0 {
		return errors.New(`an entry of "requires" or "releases" needs "chart" or "manifests"`)
	}
	return r.Source.checkCombination()
}

func (s Step) checkCombination() error {
	actions := 0
	for _, given := range []bool{len(s.Manifests) > 0, len(s.Objects) > 0, s.WaitFor != "", s.Patch != ""} {
		if given {
			actions++
		}
	}
	creates := len(s.Manifests) > 0 || len(s.Objects) > 0
	hasPatchBody := len(s.With) > 0 || len(s.Status) > 0
	switch {
	case actions != 1:
		return errors.New(`an entry of "afterInstall" has exactly one of "manifests", "objects", "waitFor" and "patch"`)
	case s.Fate != "" && !creates:
		return errors.New(`"fate" goes with "manifests" or "objects"`)
	case s.WaitFor == "" && (s.Condition != "" || s.Field != ""):
		return errors.New(`"condition" and "field" go with "waitFor"`)
	case s.WaitFor != "" && s.Owner != "":
		return errors.New(`"owner" goes with "manifests", "objects" or "patch"`)
	case s.Patch == "" && hasPatchBody, s.Patch != "" && !hasPatchBody && s.Owner == "":
		return errors.New(`"patch" and "with" go together, or "patch" and "status" or "owner"`)
	}
	return nil
}

func (r Rule) checkCombination() error {
	switch {
	case r.Gap != "" && (r.Check != "" || r.Code != "" || r.Release != ""):
		return errors.New(`an entry for a gap has no "check", "code" or "release"`)
	case r.Gap != "" && r.Reason == "":
		return errors.New(`an entry for a gap needs "reason"`)
	case r.Gap == "" && r.Check == "":
		return errors.New(`the entry needs "check"; one of "allow" may have "gap" instead`)
	case r.Code == "":
		return nil
	}
	return suggest.OneOf("code", r.Code, catalog.CheckNamed(r.Check).Codes)
}
