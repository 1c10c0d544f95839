package chart

import (
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// place matches where Helm's errors name a template, and maybe its line.
var place = regexp.MustCompile(`[^\s"(/]+/((?:charts/[^/]+/)*templates/[^:"()]+)(:\d+)?`)

// preamble matches the start of an error of Helm's, which only names the place.
var preamble = regexp.MustCompile(`^((parse|execution) error at \([^)]*\): |template: \S+ executing "[^"]*" )`)

// RenderError is a chart's failure to render.
type RenderError struct {
	error
	// original is Helm's own wording.
	original string
}

// explain puts the file and the line in front of an error of Helm's.
func (r Release) explain(err error) error {
	where := r.Origin
	if m := place.FindStringSubmatch(err.Error()); m != nil {
		where += "/" + m[1] + m[2]
	}
	cause := preamble.ReplaceAllString(err.Error(), "")
	return RenderError{fmt.Errorf("%s: the chart does not render: %s", where, cause), err.Error()}
}

// Unserved is the error of a lookup for a type that the cluster lacks, with which Helm stops.
func (r Release) Unserved(gvk schema.GroupVersionKind) error {
	return r.explain(fmt.Errorf("lookup asks for %s %s, which the cluster does not serve before the install", gvk.GroupVersion(), gvk.Kind))
}
