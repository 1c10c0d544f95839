package proof

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/lifecycle/lifecycle/internal/model/index"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/plan/search"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/internal/text/prose"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Subject is a release as it was tested.
type Subject struct {
	Package scenario.Package
	// Dir is the folder that plain manifests are named from.
	Dir string
	// Recording is the release's view of its lifecycles.
	Recording *record.Recording
	// NoImages is set when no image can be had, so that a hook with a program of its own will be simulated.
	NoImages bool
}

// Edits are the edits of one or more findings.
type Edits struct {
	// Overlay holds the new text of each edited file, earlier edits included.
	Overlay userfile.Overlay
	// Files names, from the chart's folder, the files that these edits change.
	Files []string
	// About holds the object of each finding.
	About []record.Ref
	// Values are those of the variants that the findings come from. They count as part of the tested values.
	Values search.Settings
	// MayDestroyData is set when the findings say themselves that their edits destroy data.
	MayDestroyData bool
}

func (e Edits) testedVariant() variant { return variant{settings: e.Values} }

// Renders compares what a release renders with and without edits. It is not safe for concurrent use.
type Renders struct {
	Subject
	recorded   *record.Release
	lifecycles []*index.Release
	namespaces namespaces
	// original is the unedited chart, or nil for plain manifests.
	original *chart.Chart
	// explorer is nil until other values are needed.
	explorer *search.Explorer
	// shortened holds a short text for each file that has only CRDs. Their schemas would take most of each rendering's time.
	shortened map[string]string
	// cache holds the renderings of the unedited chart by variant, with nil for one that fails.
	cache map[string]*rendering
	// steady holds the fields that are known not to be random.
	steady map[field]bool
	// endless is the error of a render that did not end. No further one is started then, and so no edit is proved.
	endless error
}

// NewRenders reads the unedited chart of a release.
func NewRenders(subject Subject) (*Renders, error) {
	recorded := &subject.Recording.Release
	r := &Renders{Subject: subject, recorded: recorded, cache: map[string]*rendering{}, steady: map[field]bool{}}
	r.namespaces = namespaces{release: recorded.Namespace, context: recorded.ContextNamespace}
	r.namespaces.clusterScoped = map[schema.GroupKind]bool{}
	manifests := recorded.Manifests
	if searched := subject.Recording.Search; searched != nil {
		for _, v := range searched.Variants {
			manifests = slices.Concat(v.Changed, manifests)
		}
	}
	for _, m := range manifests {
		r.namespaces.clusterScoped[kube.KindOf(m.Ref)] = !m.Namespaced
	}
	for _, lifecycle := range subject.Recording.Lifecycles() {
		if lifecycle.Probe != record.ProbeRepair {
			r.lifecycles = append(r.lifecycles, open(lifecycle))
		}
	}
	if subject.Package.IsPlain() {
		return r, nil
	}
	var err error
	if r.original, err = chart.LoadEdited(subject.Package.Chart, subject.Package.Edited); err != nil {
		return nil, err
	}
	r.shortened = shortCRDFiles(recorded.Manifests)
	return r, nil
}

// shortCRDFiles returns a text for each file that gave only CRDs. A template gets none. A file of crds/ gets
// its CRDs as a recording has them, without schemas, since templates may look for their types in .Capabilities.
func shortCRDFiles(manifests []record.Manifest) map[string]string {
	texts := map[string]string{}
	for _, m := range manifests {
		if m.FromCRDs {
			texts[m.Source.File] += "---\n" + string(m.Body) + "\n"
		} else if kube.KindOf(m.Ref) == kube.CRD {
			texts[m.Source.File] = ""
		}
	}
	for _, m := range manifests {
		if kube.KindOf(m.Ref) != kube.CRD {
			delete(texts, m.Source.File)
		}
	}
	return texts
}

// source is a chart, or else plain manifests, with some edits.
type source struct {
	chart   *chart.Chart
	overlay userfile.Overlay
}

// renderTimeout ends the wait for a template that loops under other values.
const renderTimeout = time.Minute

func (r *Renders) release(c *chart.Chart, v variant) chart.Release {
	var options chart.TemplateOptions
	if declared := r.Package.Declared; declared != nil && r.Recording.Environment.Traits.AppliesWithoutHelm {
		options = declared.Sync.Template
	}
	return chart.Release{
		Template:  options,
		Chart:     c.WithTexts(r.shortened),
		Release:   cmp.Or(v.release, r.recorded.Name),
		Namespace: r.recorded.Namespace,
		Values:    v.settings.Over(r.Package.Values),

		RenderTimeout: renderTimeout,
	}
}

func (r *Renders) render(from source, v variant) (*rendering, error) {
	if r.endless != nil {
		return nil, r.endless
	}
	var set *manifest.Set
	var err error
	if from.chart == nil {
		set, err = r.Package.LoadPlain(r.Dir, from.overlay)
	} else {
		set, err = r.release(from.chart, v).RenderOffline(r.Recording.Environment.Kubernetes, nil)
	}
	if chart.TimedOut(err) {
		r.endless = err
	}
	if err != nil {
		return nil, err
	}
	return newRendering(set, r.namespaces), nil
}

// renderUnedited returns a fresh rendering of the unedited chart, or nil if it does not render under the variant.
func (r *Renders) renderUnedited(v variant) *rendering {
	rendered, _ := r.render(source{r.original, r.Package.Edited}, v) // a made-up value is often refused
	return rendered
}

// unedited is renderUnedited with a cache.
func (r *Renders) unedited(v variant) *rendering {
	if _, known := r.cache[v.id()]; !known {
		r.cache[v.id()] = r.renderUnedited(v)
	}
	return r.cache[v.id()]
}

// Gives reports whether the unedited chart renders under some further values, and has an object from each of some templates.
func (r *Renders) Gives(values search.Settings, files []string) bool {
	under := []variant{{settings: values}}
	lacks := func(file string) bool {
		_, isTemplate := r.unedited(under[0]).set.Files[file]
		_, isShortened := r.shortened[file]
		return isTemplate && rendersObjects(file) && !isShortened && !r.rendersFile(under, file)
	}
	return r.unedited(under[0]) != nil && !slices.ContainsFunc(files, lacks)
}

// Scope says how many renderings an examination takes.
type Scope int

// The scopes.
const (
	// TestedValues takes one rendering, so it suits the search for the harmful edit among many.
	TestedValues Scope = iota
	// AllValues also takes other release names and other values.
	AllValues
)

// examination is the comparison of one set of edits with the unedited chart.
type examination struct {
	*Renders
	Edits
	edited source
	// tested is the comparison under the tested values.
	tested *comparison
	// unrendered holds the text of each template that none of the tried values renders, once those were looked for.
	unrendered []string
}

// Examine returns the harm of some edits, or nil if it finds none. It returns a harm to data only if there is no other.
// A chart that renders only on a cluster is left to the repair probe.
func (r *Renders) Examine(edits Edits, scope Scope) *Harm {
	harm := r.findHarm(edits, scope)
	if r.endless != nil {
		return harmf("it cannot be proved: a template does not end under other values")
	}
	return harm
}

func (r *Renders) findHarm(edits Edits, scope Scope) *Harm {
	r.restoreShortened(edits.Files)
	if r.unedited(variant{}) == nil || r.unedited(edits.testedVariant()) == nil {
		return nil
	}
	e := &examination{Renders: r, Edits: edits, edited: source{overlay: edits.Overlay}}
	if r.original != nil {
		var err error
		if e.edited.chart, err = chart.LoadEdited(r.Package.Chart, edits.Overlay); err != nil {
			return harmf("the edited chart would not load")
		}
	}
	worst := e.examine(e.testedVariant())
	if scope == TestedValues || worst != nil && !worst.DestroysData {
		return worst
	}
	if harm := e.hookCanBeTurnedOff(); harm != nil {
		return harm
	}
	for _, v := range e.otherVariants() {
		harm := e.examine(v)
		if harm != nil && !harm.DestroysData {
			return e.narrowed(v, harm)
		}
		if harm != nil && worst == nil {
			worst = e.narrowed(v, harm)
		}
	}
	return worst
}

// restoreShortened gives the edited files their whole text again, and all files if the chart does not render otherwise.
func (r *Renders) restoreShortened(edited []string) {
	for _, file := range edited {
		if _, isShortened := r.shortened[file]; isShortened {
			delete(r.shortened, file)
			clear(r.cache)
			r.explorer = nil
		}
	}
	if r.unedited(variant{}) == nil && len(r.shortened) > 0 { // another template may read those files
		r.shortened = nil
		clear(r.cache)
		r.explorer = nil
	}
}

// otherVariants returns the variants to try after the tested values, each once.
func (e *examination) otherVariants() (variants []variant) {
	all := e.nearVariants()
	if e.reachesFar() {
		all = append(all, e.farVariants()...)
		for _, file := range e.farFiles() {
			if !e.rendersFile(append(all, e.testedVariant()), file) {
				e.unrendered = append(e.unrendered, e.tested.before.set.Files[file])
			}
		}
	}
	seen := map[string]bool{e.testedVariant().id(): true}
	for _, v := range all {
		if !seen[v.id()] {
			seen[v.id()] = true
			variants = append(variants, v)
		}
	}
	if len(e.unrendered) > 0 {
		variants = slices.Insert(variants, 0, e.testedVariant()) // the rules now know what such a template may need
	}
	return variants
}

// farFiles returns the templates, besides those for "helm test", whose objects the edits could harm from afar.
// An edit to shared lines can reach any object. Other edits matter only to workloads and PVCs.
func (e *examination) farFiles() []string {
	return filesOf(e.tested.before, func(file string) bool {
		text := e.tested.before.set.Files[file]
		isTest := strings.Contains(file, "/tests/") || prose.Mentions(text, `hook": test`, "hook: test")
		// A template with no kind of its own takes its objects from a named template or from the values.
		mayMatter := !strings.Contains(text, "kind:") || prose.Mentions(text, "containers:", "template:", "StatefulSet", kube.PVC.Kind)
		return rendersObjects(file) && text != "" && !isTest && (mayMatter || e.editsSharedLines())
	})
}

// editsSharedLines reports whether the edits change values.yaml or a named template.
func (e *examination) editsSharedLines() bool {
	return slices.ContainsFunc(e.Files, func(file string) bool { return isPartial(file) || strings.HasSuffix(file, "values.yaml") })
}

// reachesFar reports whether the edits could matter to a template that they do not touch: they change shared lines,
// or the name or the life of an object, or they add a hook that deletes.
func (e *examination) reachesFar() bool {
	return e.editsSharedLines() || len(e.tested.addedHooks()) > 0 || slices.ContainsFunc(e.tested.pairs, func(p pair) bool {
		switch {
		case p.after == nil:
			return true
		case p.after.pod != nil && kube.IsJobOrPod(p.after.Ref):
			return p.after.hook() != nil && e.tested.wakes(p)
		}
		return p.isEdited() && p.after.Ref != p.before.Ref || p.changedUnder(kube.HookAnnotation)
	})
}

// concernedFiles returns the edited templates, those of the changed objects, and those that make what an added hook deletes.
func (e *examination) concernedFiles() []string {
	files := slices.Clone(e.Files)
	for _, p := range e.tested.pairs {
		if p.isEdited() {
			files = ordered.Add(files, p.after.file())
		}
	}
	for _, hook := range e.tested.addedHooks() {
		for _, d := range e.tested.after.deletionsOf(hook) {
			if made := e.recordedObject(d); made != nil && made.OriginManifest() != nil {
				files = ordered.Add(files, made.OriginManifest().Source.File)
			}
		}
	}
	return files
}

// examine applies every rule under one variant.
func (e *examination) examine(v variant) *Harm {
	before := e.unedited(v)
	if before == nil {
		return nil
	}
	c := e.tested
	if c == nil || v.id() != c.variant.id() {
		after, err := e.render(e.edited, v)
		if err != nil {
			return harmf("%sthe edited chart would not render", v.condition())
		}
		c = e.compare(v, before, after)
		e.tested = cmp.Or(e.tested, c)
	}
	rules := []func(*comparison) *Harm{
		e.upgradeKeepsObjects,
		e.workloadsKeepDependencies,
		e.valuesStillCount,
		e.usersSwitchesStillCount,
		e.onlyTargetsChange,
		e.nobodyElseGains,
		e.hookDeletesOnlyItsOwn,
		e.hooksReallyRun,
	}
	if !e.MayDestroyData {
		rules = append(rules, e.dataStays)
	}
	for _, rule := range rules {
		if harm := rule(c); harm != nil {
			harm.What = v.condition() + harm.What
			return harm
		}
	}
	return nil
}

// asTested returns the name that an object of any rendering has under the tested values, or the zero Ref.
func (e *examination) asTested(o *object) record.Ref {
	for _, p := range e.tested.pairs {
		if !p.isEdited() || p.before.kind() != o.kind() || p.before.file() != o.file() {
			continue
		}
		if p.before.doc.Source == o.doc.Source || p.after.doc.Source == o.doc.Source {
			return p.before.Ref
		}
	}
	return record.Ref{}
}
