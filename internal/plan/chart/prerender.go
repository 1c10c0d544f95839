package chart

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"

	"github.com/lifecycle/lifecycle/internal/plan/manifest"
)

var (
	quotedAPI   = regexp.MustCompile(`"([a-z0-9.-]+/v\d[a-z0-9]*(?:/\w+)?|v1/\w+)"`)
	asksCluster = regexp.MustCompile(`\{\{[^}]*\blookup\s`)
	callsOthers = regexp.MustCompile(`\{\{[^}]*\b(include|template|tpl)\s`)
)

// Prerender renders a release with no cluster, for a Kubernetes version. The set
// is nil, with no error, where a failure may be due to the cluster's absence.
func (r Release) Prerender(kubernetes string) (*manifest.Set, error) {
	set, err := r.render(kubernetes, chartutil.DefaultVersionSet, engine.Render)
	var failure RenderError
	if !errors.As(err, &failure) || strings.HasPrefix(failure.original, "parse error") {
		return set, err
	}
	files := templates(r.loaded)
	apis := slices.Clone(chartutil.DefaultVersionSet)
	for _, text := range files {
		for _, m := range quotedAPI.FindAllStringSubmatch(text, -1) {
			apis = append(apis, m[1])
		}
	}
	_, withAllAPIs := r.render(kubernetes, apis, engine.Render)
	if withAllAPIs == nil || withAllAPIs.Error() != err.Error() || mayNeedLookup(files, failure.original) {
		return nil, nil
	}
	return nil, err
}

// mayNeedLookup reports whether the templates that an error names call lookup,
// themselves or perhaps through another.
func mayNeedLookup(files map[string]string, message string) bool {
	anywhere := mayLookUp(files)
	for _, m := range place.FindAllStringSubmatch(message, -1) {
		text, known := files[m[1]]
		if anywhere && (!known || asksCluster.MatchString(text) || callsOthers.MatchString(text)) {
			return true
		}
	}
	return false
}

func mayLookUp(files map[string]string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(files)), asksCluster.MatchString)
}
