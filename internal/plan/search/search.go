// Package search finds the values that switch on what a chart does not render by default: its hooks, its other objects and
// the remaining branches of its templates. It needs no cluster.
//
// For each branch, package trace says which values stop a render from getting there. The search changes one of those at a
// time, until the branch renders and the chart still does. The fewest values that do so are a Switch. Switches that get
// along are merged into a Variant, and only the variants are rendered with Helm, which confirms them.
package search

import (
	"context"
	"sync/atomic"

	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Options say what to search for.
type Options struct {
	// Kubernetes is the version to render for.
	Kubernetes string
	// APIs are served besides the built-in ones. Each is "group/version" or "group/version/Kind".
	APIs []string
	// Base is the release as it renders without further values. If it is nil, Find renders it.
	Base *manifest.Set
	// Thorough raises all bounds.
	Thorough bool
	// OnlyHooks looks for nothing but the hooks that do not render.
	OnlyHooks bool
}

// Result is what a search has found. Its methods are safe for concurrent use.
type Result struct {
	// Variants have all been rendered by Helm. Those that need a lifecycle come first, the most important at the top.
	Variants []Variant
	// Templates holds each template of the chart and of all its subcharts that can give an object, sorted by file.
	Templates []Template
	// HookBranches holds each branch with a hook that does not render by default. One template can have several.
	HookBranches []Template

	release chart.Release
	options Options
	// dependencies are the subcharts that have other maintainers.
	dependencies []dependency
	// endless is the error of a render that did not end. No further one is started then.
	endless atomic.Pointer[error]
}

// Purpose says what a variant is for.
type Purpose int

// The purposes.
const (
	// SwitchOn renders what does not render by default.
	SwitchOn Purpose = iota
	// SwitchOff sets a value to false that removes what a hook needs, or that has an else.
	SwitchOff
	// Fill fills the lists and maps that users fill, such as tolerations.
	Fill
	// Rename overrides the namespace, or else the full name and the names of the ServiceAccounts.
	Rename
)

// Life ranks what a variant brings that only a lifecycle can test.
type Life int

// The ranks, from the lowest.
const (
	// NoLife means that a render shows all.
	NoLife Life = iota
	TestHook
	// Controller is a workload that comes with permissions.
	Controller
	// Lasting is a PVC, a StatefulSet, a CRD, a webhook, a Namespace or an object with a resource policy.
	Lasting
	Hook
	DeleteHook
)

// Variant is a release with further values.
type Variant struct {
	Purpose Purpose
	// Settings are all the further values. They include those that switch on the objects that a purpose is about.
	Settings Settings
	// Switches are what the variant was merged from.
	Switches []Switch
	Life     Life
	// Upgrade is set if Objects were rendered as an upgrade, because a switch waits for one.
	Upgrade bool
	// APIs are the APIs of add-ons that Objects were rendered with, because a switch waits for them.
	APIs    []string
	Objects *manifest.Set

	base         *manifest.Set
	dependencies []dependency
}

// Switch is the fewest values that have some effect.
type Switch struct {
	Settings Settings
	// Upgrade is set if the effect shows only in an upgrade.
	Upgrade bool
	// APIs must be served for the effect to show. Such a switch has NoLife.
	APIs []string
	// Source is the condition that the values meet, if there is one.
	Source record.Source
	Life   Life
	// Brings holds the objects that the values add, or whose life they change. It is empty for a mere branch within an object.
	Brings []Object
	// Removes holds what a hook needs and no longer has.
	Removes []Object
}

// Object is a rendered object.
type Object struct {
	// Ref has the namespace that the template gives, which may be none.
	Ref  record.Ref
	File string
	// Hook is nil for an ordinary object.
	Hook *record.Hook
}

// Template says whether a template, or one branch of it, renders. If it can give a hook, all fields are about that hook.
type Template struct {
	File string
	Text string
	// Line is that of a branch's condition, or 0.
	Line int
	Hook bool
	// Events are those of the hook, as far as they are known.
	Events []string
	// ByDefault reports whether it renders with the user's values alone, and Rendered whether it does so or in a variant.
	ByDefault, Rendered bool
	// Settings are the fewest values that it renders with, if some were found.
	Settings Settings
	// WaitsFor names the values or the condition that it waits for, unless it renders by default.
	WaitsFor string
	// Reason says why it renders in no variant.
	Reason string
	// Fails is set if the reason is that values reach it, but the chart then does not render.
	Fails bool
}

// Find searches the values of a release. It never changes a value that the release sets. The result depends on nothing but
// the arguments. The error is that of the context, or says that the release's own values cannot be merged with the defaults.
func Find(ctx context.Context, release chart.Release, options Options) (*Result, error) {
	if options.Base == nil {
		options.Base, _ = release.RenderOffline(options.Kubernetes, options.APIs) // it may render only on a cluster
	}
	f, err := newFinder(ctx, release, options)
	if err != nil {
		return nil, err
	}
	f.listGoals()
	if options.Base != nil {
		f.solveGoals()
		f.makeVariants()
	}
	f.describeTemplates()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return f.Result, nil
}

// bounds limit a search. They count work and not time, so that a result is the same on every machine.
type bounds struct {
	// effort multiplies the trials and the steps that each part of the search may take.
	effort int
	// These limit the variants of each sort.
	withHooks, withLife, renderOnly, switchedOff int
	// refusals limits the renders that Helm may refuse, while the switch at fault is sought.
	refusals int
}

// These count the steps of package trace, which each take a few microseconds.
var (
	// stepsForRank are for all goals of a rank, and stepsForGoal and trialsForGoal for one of them.
	stepsForRank  = [...]int{plain: 200_000, writesData: 100_000, holdsObject: 1_200_000, holdsHook: 2_000_000}
	stepsForGoal  = [...]int{plain: 15_000, writesData: 15_000, holdsObject: 80_000, holdsHook: 150_000}
	trialsForGoal = [...]int{plain: 30, writesData: 60, holdsObject: 250, holdsHook: 800}
)

// stepsForBranches are for telling, in one variant, which of the options for mere branches keep the chart from rendering.
const stepsForBranches = 150_000

func boundsOf(options Options) bounds {
	if options.Thorough {
		return bounds{effort: 4, withHooks: 24, withLife: 12, renderOnly: 12, switchedOff: 12, refusals: 64}
	}
	return bounds{effort: 1, withHooks: 8, withLife: 3, renderOnly: 3, switchedOff: 3, refusals: 16}
}
