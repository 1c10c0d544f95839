package chart

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
)

// Prerender renders a release without a cluster, for a version of Kubernetes. It returns nil, nil if rendering fails but
// might succeed on a cluster, because the failure depends on .Capabilities.APIVersions or on lookup.
func (r Release) Prerender(kubernetes string) (*manifest.Set, error) {
	set, err := r.render(kubernetes, chartutil.DefaultVersionSet, engine.Render)
	failure, isRenderError := errors.AsType[RenderError](err)
	if !isRenderError || failure.timedOut || strings.HasPrefix(failure.helmMessage, "parse error") {
		return set, err
	}
	texts := templateTexts(r.loaded)
	_, errWithAllAPIs := r.render(kubernetes, slices.Concat(chartutil.DefaultVersionSet, quotedAPIs(texts)), engine.Render)
	dependsOnAPIs := errWithAllAPIs == nil || errWithAllAPIs.Error() != err.Error()
	if dependsOnAPIs || mayDependOnLookup(texts, failure) {
		return nil, nil
	}
	return nil, err
}

// mayDependOnLookup reports whether one of the templates that an error names may call lookup, directly or through another
// template.
func mayDependOnLookup(texts map[string]string, failure RenderError) bool {
	if !anyCallsLookup(texts) {
		return false
	}
	for _, match := range templateInMessage.FindAllStringSubmatch(failure.helmMessage, -1) {
		text, known := texts[match[1]]
		if !known || len(gotemplate.FindCalls(text, "lookup", "include", "template", "tpl")) > 0 {
			return true
		}
	}
	return false
}

func anyCallsLookup(texts map[string]string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(texts)), gotemplate.CallsLookup)
}
