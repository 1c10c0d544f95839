package format

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/internal/text/prose"
)

// group holds the findings of one scenario that a report shows as one: the same fault in several objects.
type group struct {
	findings []finding
	// parent is the group that holds the cause of these findings, or nil.
	parent *group
}

// groupKey is equal for the findings of one group.
type groupKey struct {
	check, code, message, tags, refusal string
	severity                            judge.Severity
	parent                              *group
}

// groupFindings groups findings of one scenario. It keeps their order, in which a cause comes before its consequences.
func groupFindings(findings []finding) []*group {
	var groups []*group
	byKey := map[groupKey]*group{}
	byID := map[judge.ID]*group{}
	for _, f := range findings {
		key := groupKey{
			check:    f.Check,
			code:     f.Code,
			message:  f.Message,
			tags:     strings.Join(f.tags(), "\n"),
			refusal:  f.refusal(),
			severity: f.Severity,
			parent:   byID[f.Cause],
		}
		g := byKey[key]
		if g == nil {
			g = &group{parent: key.parent}
			byKey[key] = g
			groups = append(groups, g)
		}
		g.findings = append(g.findings, f)
		byID[f.ID] = g
	}
	return groups
}

func (g *group) first() finding { return g.findings[0] }

// allShare reports whether a property has the same value in all the group's findings.
func (g *group) allShare(property func(finding) string) bool {
	want := property(g.first())
	return !slices.ContainsFunc(g.findings, func(f finding) bool { return property(f) != want })
}

func (g *group) hasOneKind() bool {
	return g.allShare(func(f finding) string { return f.Object.Kind })
}

// isInformational reports whether a group is made of notes or allowed findings, on which nobody needs to act.
func (g *group) isInformational() bool {
	return !report.IsOpen(g.first().Finding) && !g.first().Expected
}

// cause names the finding that the group follows from. If the group's findings have different causes, it names only the check
// of those causes. It returns "" if there is no cause.
func (g *group) cause() string {
	if g.parent != nil && !g.allShare(func(f finding) string { return f.CausedBy }) {
		return g.parent.first().Check
	}
	return g.first().CausedBy
}

// subject returns a phrase such as "Job/cleanup, a post-delete hook" or "25 CustomResourceDefinitions".
func (g *group) subject() string {
	kind := g.first().Object.Kind
	switch {
	case len(g.findings) == 1:
		return g.first().subject()
	case !g.hasOneKind():
		return prose.Count(len(g.findings), "object")
	case strings.HasSuffix(kind, "s"), strings.HasSuffix(kind, "y"):
		// The plural of a kind such as Ingress or NetworkPolicy takes more than an "s".
		return prose.Count(len(g.findings), kind+" object")
	default:
		return prose.Count(len(g.findings), kind)
	}
}

// exampleHeading names the object whose evidence and fix are shown. It returns "" if they are the same for all objects.
func (g *group) exampleHeading() string {
	if g.allShare(func(f finding) string { return fmt.Sprint(f.Evidence, f.Fix, f.Source) }) {
		return ""
	}
	return "For example, " + g.first().Object.String() + ":"
}

// qualifiers returns a phrase such as "(follows from rbac-denied Job/cleanup; expected)", or "".
func (g *group) qualifiers() string {
	tags := g.first().tags()
	if cause := g.cause(); cause != "" {
		tags = slices.Insert(tags, 0, "follows from "+cause)
	}
	if len(tags) == 0 {
		return ""
	}
	return "(" + strings.Join(tags, "; ") + ")"
}
