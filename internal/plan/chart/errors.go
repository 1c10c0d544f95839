package chart

import (
	"errors"
	"fmt"
	"regexp"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// templateInMessage matches where an error of Helm names a template. Its capture groups are the path within the chart and,
// if the message has one, a colon and the line.
var templateInMessage = regexp.MustCompile(`[^\s"(/]+/((?:charts/[^/]+/)*templates/[^:"()]+)(:\d+)?`)

// messagePrefix matches the start of an error of Helm, which says only where the error happened.
var messagePrefix = regexp.MustCompile(`^((parse|execution) error at \([^)]*\): |template: \S+ executing "[^"]*" )`)

// RenderError says that a chart does not render.
type RenderError struct {
	error
	helmMessage string
	// timedOut is set if the render did not end.
	timedOut bool
}

// TimedOut reports whether an error is that of a render that did not end. That render still takes a processor.
func TimedOut(err error) bool {
	failure, isRenderError := errors.AsType[RenderError](err)
	return isRenderError && failure.timedOut
}

// renderError rewords an error of Helm so that it begins with the file and the line.
func (r Release) renderError(err error) error {
	location := r.Origin
	if match := templateInMessage.FindStringSubmatch(err.Error()); match != nil {
		location += "/" + match[1] + match[2]
	}
	cause := messagePrefix.ReplaceAllString(err.Error(), "")
	return RenderError{fmt.Errorf("%s: the chart does not render: %s", location, cause), err.Error(), errors.Is(err, errEndless)}
}

// UnservedTypeError returns the error for a call of lookup with a type that the cluster does not serve.
// Helm stops at such a call.
func (r Release) UnservedTypeError(gvk schema.GroupVersionKind) error {
	return r.renderError(fmt.Errorf("lookup asks for %s %s, which the cluster does not serve before the install",
		gvk.GroupVersion(), gvk.Kind))
}
