package redact

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Mask replaces each value and its secret parts, plain or encoded, wherever it stands in a recording
// and its probes. It replaces tokens and private keys too, whose Secret we may
// never have seen.
func (s *Secrets) Mask(r *record.Recording) {
	lifecycles := append([]*record.Recording{r}, r.Probes...)
	m := newMasker(s.values, publicWords(lifecycles))
	for _, lifecycle := range lifecycles {
		m.maskLifecycle(lifecycle)
	}
}

// MaskText is Mask for a text that is shown before there is a recording.
func (s *Secrets) MaskText(text string) string {
	return newMasker(s.values, publicWords(nil)).mask(text)
}

func (m *masker) maskEach(fields ...*string) {
	for _, field := range fields {
		*field = m.mask(*field)
	}
}

func (m *masker) maskLifecycle(r *record.Recording) {
	m.maskEach(&r.Description, &r.Report)
	r.Policy.Allow, r.Policy.Expect = m.maskRules(r.Policy.Allow), m.maskRules(r.Policy.Expect)
	m.maskRelease(&r.Release)
	for _, releases := range [][]record.Release{r.Neighbours, r.Stack, r.Required} {
		for i := range releases {
			m.maskRelease(&releases[i])
		}
	}
	for i := range r.Phases {
		m.maskEach(&r.Phases[i].Error)
		if stop := r.Phases[i].Stop; stop != nil {
			r.Phases[i].Stop = &record.Stop{Object: stop.Object, Cause: m.mask(stop.Cause)}
		}
	}
	for i := range r.Objects {
		o := &r.Objects[i]
		o.State, o.Before, o.Initial = m.maskJSON(o.State), m.maskJSON(o.Before), m.maskJSON(o.Initial)
		for _, differences := range [][]record.Difference{o.Unrestored, o.Upgraded} {
			for j := range differences {
				m.maskEach(&differences[j].Field, &differences[j].Old, &differences[j].New, &differences[j].By.Agent)
			}
		}
		m.maskEach(&o.Created.By.Agent, &o.Deleted.By.Agent)
		for j := range o.Changes {
			m.maskEach(&o.Changes[j].By.Agent)
		}
	}
	for i := range r.Planted {
		r.Planted[i].Body = m.maskJSON(r.Planted[i].Body)
	}
	for i := range r.Events {
		m.maskEach(&r.Events[i].Message)
	}
	for i := range r.Requests {
		m.maskEach(&r.Requests[i].Message, &r.Requests[i].Selector, &r.Requests[i].Fields, &r.Requests[i].Name, &r.Requests[i].By.Agent)
	}
	for i := range r.Containers {
		c := &r.Containers[i]
		m.maskEach(&c.Image, &c.Message, &c.LogLost)
		m.maskLog(c.Log)
	}
	for i := range r.Gaps {
		m.maskEach(&r.Gaps[i].Message, &r.Gaps[i].Allowed)
	}
}

// maskRules returns a copy, since the rules are the scenario's. What they match
// stays, or the verdict could change.
func (m *masker) maskRules(rules []record.Rule) []record.Rule {
	rules = slices.Clone(rules)
	for i := range rules {
		m.maskEach(&rules[i].Reason)
	}
	return rules
}

func (m *masker) maskRelease(release *record.Release) {
	for _, manifests := range [][]record.Manifest{release.Manifests, release.Dropped} {
		for i := range manifests {
			manifests[i].Body = m.maskJSON(manifests[i].Body)
		}
	}
	release.Words = slices.DeleteFunc(slices.Clone(release.Words), func(w record.Word) bool { return m.mask(w.Text) != w.Text })
	for name, content := range release.Files {
		release.Files[name] = m.mask(content)
	}
}

var (
	keyStart = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----\s*$`)
	keyLine  = regexp.MustCompile(`^\s*[A-Za-z0-9+/=]+\s*$`)
)

func (m *masker) maskLog(log []record.Line) {
	inKey := false
	for i, line := range log {
		text := m.mask(line.Text)
		if inKey && keyLine.MatchString(text) {
			text = masked
		} else {
			inKey = keyStart.MatchString(text)
		}
		if text != line.Text {
			// A value such as "server" is also part of what marks an error.
			log[i].Text = logline.Mark(text, logline.Classify(line.Text))
		}
	}
}

// vocabulary holds words that settings put into Secrets, and that the checks
// must still be able to read.
var vocabulary = strings.Fields(`true false null none default error errors fatal panic warn warning info debug trace level
	http https json text forbidden kubectl create update patch delete list watch helm keep enabled disabled required optional`)

// publicWords returns what a recording names anyway. A Secret often holds such
// a word, as a user or host name; masking it would hide nothing and garble the
// findings.
func publicWords(lifecycles []*record.Recording) string {
	words := map[string]bool{}
	for _, word := range vocabulary {
		words[word], words[strings.ToUpper(word)], words[strings.ToUpper(word[:1])+word[1:]] = true, true, true
	}
	for _, r := range lifecycles {
		for _, release := range append([]record.Release{r.Release}, r.Stack...) {
			words[release.Name], words[release.Namespace], words[release.Chart] = true, true, true
			for _, m := range release.Manifests {
				words[m.Name] = true
			}
		}
		for _, o := range r.Objects {
			words[o.Name], words[o.Namespace] = true, true
		}
		for _, kind := range r.Kinds {
			words[kind.Kind], words[kind.Resource], words[kind.Group] = true, true, true
		}
	}
	return strings.Join(slices.Collect(maps.Keys(words)), " ")
}
