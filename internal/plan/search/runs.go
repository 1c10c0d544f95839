package search

import (
	"path"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate/trace"
	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/search/guess"
)

// run is one execution of a file. It holds for every state that agrees with its own on what the file has read.
type run struct {
	*trace.Outcome
	state *state
	// read is true for each key that the file has read, and false for the keys above those.
	read map[*trace.Key]bool
}

// dependsOn reports whether a change at a key could change the outcome.
func (r *run) dependsOn(key *trace.Key) bool {
	if _, isAboveOrRead := r.read[key]; isAboveOrRead {
		return true
	}
	for key = key.Parent; key != nil; key = key.Parent {
		if r.read[key] {
			return true
		}
	}
	return false
}

func (f *finder) holdsFor(r *run, s *state) bool {
	if r.state == s {
		return true
	}
	readsUpgrade := func(name string) bool { return r.dependsOn(f.program.Release.At(name)) }
	if r.state.upgrade != s.upgrade && slices.ContainsFunc(upgradeFields, readsUpgrade) {
		return false
	}
	for _, api := range slices.Concat(r.state.apis, s.apis) {
		if slices.Contains(r.state.apis, api) != slices.Contains(s.apis, api) && r.dependsOn(f.program.APIs.At(api)) {
			return false
		}
	}
	differsFrom := func(other *state) func(choice) bool {
		return func(c choice) bool { return r.dependsOn(c.key) && !slices.ContainsFunc(other.choices, c.equals) }
	}
	return !slices.ContainsFunc(s.choices, differsFrom(r.state)) && !slices.ContainsFunc(r.state.choices, differsFrom(s))
}

// keptRuns bounds the runs that are kept for each file: the one without choices, and those that were last of use.
const keptRuns = 6

// runOf returns what a file does in a state, even if its chart is disabled.
func (f *finder) runOf(file *trace.File, s *state) *run {
	if len(f.runs[file]) == 0 {
		f.runs[file] = []*run{f.execute(file, f.defaults)}
	}
	runs := f.runs[file]
	at := slices.IndexFunc(runs, func(r *run) bool { return f.holdsFor(r, s) })
	if at == 0 {
		return runs[0]
	}
	var found *run
	if at > 0 {
		found = runs[at]
		runs = slices.Delete(runs, at, at+1)
	} else {
		found = f.execute(file, s)
	}
	f.runs[file] = slices.Insert(runs[:min(len(runs), keptRuns-1)], 1, found)
	return found
}

func (f *finder) execute(file *trace.File, s *state) *run {
	r := &run{Outcome: f.program.Run(file, f.input(s)), state: s, read: map[*trace.Key]bool{}}
	for _, key := range r.Reads {
		r.read[key] = true
		for above := key.Parent; above != nil; above = above.Parent {
			if _, isKnown := r.read[above]; isKnown {
				break
			}
			r.read[above] = false
		}
	}
	return r
}

// filesOf returns the files of the charts that are enabled in a state.
func (f *finder) filesOf(s *state) []*trace.File {
	enabled := map[*trace.Chart]bool{}
	for _, c := range f.scopes {
		enabled[c.Chart], _, _ = f.isEnabled(c, s)
	}
	return slices.DeleteFunc(slices.Clone(f.program.Files), func(file *trace.File) bool { return !enabled[file.Chart] })
}

// defaultRun returns what a file does without any choice, or nil if its chart is disabled then.
func (f *finder) defaultRun(file *trace.File) *run {
	if enabled, _, _ := f.isEnabled(f.scopeOf[file.Chart], f.defaults); !enabled {
		return nil
	}
	return f.runOf(file, f.defaults)
}

// failure says why Helm would refuse a state.
type failure struct {
	*trace.Failure
	// file is nil if no template is at fault.
	file *trace.File
}

// firstFailure returns nil if the chart renders in a state. It begins with the suspect file, which may be nil.
func (f *finder) firstFailure(s *state, suspect *trace.File) *failure {
	files := f.filesOf(s)
	if slices.Contains(files, suspect) {
		files = slices.Insert(files, 0, suspect)
	}
	for _, file := range files {
		if cause := f.failureOf(file, s); cause != nil {
			return &failure{cause, file}
		}
	}
	if at := slices.IndexFunc(s.choices, choice.wasPresumedWrong); at >= 0 {
		key := s.choices[at].key
		return &failure{Failure: &trace.Failure{Message: key.String() + " is no boolean", Reasons: []*trace.Key{key}}}
	}
	if cause := f.schemaFailure(s); cause != nil {
		return &failure{Failure: cause}
	}
	return nil
}

func (f *finder) failureOf(file *trace.File, s *state) *trace.Failure {
	r, usual := f.runOf(file, s), f.defaultRun(file)
	switch {
	case r == usual, usual != nil && usual.Failure != nil: // Helm renders it by default, so such a failure is none of Helm's
		return nil
	case r.Failure != nil:
		return r.Failure
	case usual != nil && r.Output == usual.Output:
		return nil
	}
	message := ""
	if err := f.parse(file, r).err; err != nil {
		message = err.Error()
	} else if strings.Contains(r.Output, "map[name:"+guess.Example) || strings.Contains(r.Output, "map["+guess.Example+":") {
		message = file.Name + " takes a text in the place of a map"
	} else {
		return nil
	}
	var reasons []*trace.Key
	for _, blank := range r.Blanks {
		if slices.Contains(neededFields, blank.Field) {
			reasons = append(reasons, blank.Reasons...)
		}
	}
	for _, c := range s.choices {
		if r.dependsOn(c.key) {
			reasons = append(reasons, c.key)
		}
	}
	return &trace.Failure{Message: message, Reasons: reasons}
}

// neededFields are the fields that make an object invalid if a template leaves them blank.
var neededFields = []string{
	"name", "secretName", "claimName", "key", "image", "schedule", "storage", "mountPath", "port", trace.Misprint,
}

type parsedText struct {
	file *trace.File
	text string
}

type parsed struct {
	docs []manifest.Doc
	err  error
}

// givesObjects reports whether Helm reads what a file renders as objects.
func givesObjects(file *trace.File) bool {
	return !strings.HasSuffix(path.Base(file.Name), "NOTES.txt")
}

// bytesPerStep is about how much YAML is parsed in the time of a step.
const bytesPerStep = 5

func (f *finder) parse(file *trace.File, r *run) *parsed {
	if r == nil || !givesObjects(file) {
		return &parsed{}
	}
	id := parsedText{file, r.Output}
	if f.parsed[id] == nil {
		text := withoutSchemas(r.Output)
		f.program.Steps += len(text) / bytesPerStep
		docs, err := manifest.Parse(file.Name, text)
		for i := range docs {
			if _, isHook := docs[i].GetAnnotations()[kube.HookAnnotation]; isHook {
				docs[i].Hook = kube.HookOf(docs[i].Unstructured)
			}
		}
		f.parsed[id] = &parsed{docs, err}
	}
	return f.parsed[id]
}

// withoutSchemas cuts the spec off each CRD, since it would take most of the time, and nothing here reads it. Like Helm,
// it also splits documents where text follows the dashes.
func withoutSchemas(text string) string {
	documents := strings.Split("\n"+strings.TrimSpace(text), "\n---")
	for i, document := range documents {
		head, _, _ := strings.Cut(document, "\nspec:")
		if strings.Contains(head, "\nkind: "+kube.CRD.Kind) && strings.Contains(head, "\nmetadata:") {
			document = head
		}
		documents[i] = strings.TrimSpace(document)
	}
	return strings.Join(documents, "\n---\n")
}

// objectsOf returns the objects of a state.
func (f *finder) objectsOf(s *state) (docs []manifest.Doc) {
	for _, file := range f.filesOf(s) {
		docs = append(docs, f.parse(file, f.runOf(file, s)).docs...)
	}
	return docs
}
