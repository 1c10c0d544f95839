package redact

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/lifecycle/lifecycle/internal/model/logline"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// Mask replaces every secret in all lifecycles of a recording, whether it is plain, escaped or encoded.
// Besides those that were learned, it finds the secrets in the recording's own objects and templates.
func (s *Secrets) Mask(r *record.Recording) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.searchPending()
	lifecycles := r.Lifecycles()
	for _, lifecycle := range lifecycles {
		s.collector.searchLifecycle(lifecycle)
	}
	m := s.currentMasker()
	for _, lifecycle := range lifecycles {
		m.maskLifecycle(lifecycle)
	}
}

func releasesOf(r *record.Recording) []*record.Release {
	all := []*record.Release{&r.Release}
	for _, releases := range [][]record.Release{r.Neighbours, r.Stack, r.Required} {
		for i := range releases {
			all = append(all, &releases[i])
		}
	}
	return all
}

// searchLifecycle collects the secrets and the public words of one lifecycle.
func (c *collector) searchLifecycle(r *record.Recording) {
	for _, release := range releasesOf(r) {
		c.searchRelease(release)
	}
	c.searchVariants(r)
	for _, o := range r.Objects {
		c.public.addNames(o.Name, o.Namespace)
		for _, state := range []json.RawMessage{o.State, o.Before, o.Initial} {
			c.searchState(state)
		}
	}
	for _, kind := range r.Kinds {
		c.public.addNames(kind.Kind, kind.Resource, kind.Group)
	}
	for _, container := range r.Containers {
		c.public.addField(namedField("image", fromObject), container.Image)
	}
	for _, request := range r.Requests {
		c.public.addOrdinary(request.Name, request.Selector, request.Fields)
	}
	for _, rule := range slices.Concat(r.Policy.Allow, r.Policy.Expect) {
		c.public.addOrdinary(rule.Message) // so that it still matches
	}
}

func (c *collector) searchRelease(release *record.Release) {
	c.public.addNames(release.Name, release.Namespace, release.Chart)
	for _, manifest := range slices.Concat(release.Manifests, release.Dropped) {
		c.public.addNames(manifest.Name)
		c.searchState(manifest.Body)
	}
	// A file may hold more than the objects that were installed from it.
	for _, text := range release.Files {
		if c.markSearched(text, fromObject, 0) {
			c.searchFile(text)
		}
	}
}

// searchFile searches a template or a file of plain manifests.
func (c *collector) searchFile(text string) {
	c.public.addTemplateIdentifiers(text)
	if !mayHoldSecret(text) {
		return
	}
	for document := range strings.SplitSeq(text, "\n---") {
		if strings.Contains(document, "kind: CustomResourceDefinition") {
			continue
		}
		if !strings.Contains(document, "{{") {
			c.searchYAML(document, fromObject, 0)
		}
		document = c.collectPrivateKeys(document)
		for _, p := range findCandidates(document, fromObject, suspectName) {
			c.collectCandidate(p, document[p.start:p.end], fromObject, 0)
		}
	}
}

// searchState searches a recorded object.
func (c *collector) searchState(state json.RawMessage) {
	var fields map[string]any
	if !c.markSearched(string(state), fromObject, 0) || utiljson.Unmarshal(state, &fields) != nil {
		return
	}
	if isSecretObject(fields) {
		delete(fields, "data") // it holds only fingerprints
	}
	c.searchDocument(fields, fromObject)
}

func (m *masker) maskEach(messages ...*string) {
	for _, message := range messages {
		*message = m.maskOutput(*message)
	}
}

func (m *masker) maskEachAsData(fields ...*string) {
	for _, text := range fields {
		*text = m.maskData(*text)
	}
}

func (m *masker) maskLifecycle(r *record.Recording) {
	m.maskEachAsData(&r.Description, &r.Report)
	r.Policy.Allow = m.maskRules(r.Policy.Allow)
	r.Policy.Expect = m.maskRules(r.Policy.Expect)
	for _, release := range releasesOf(r) {
		m.maskRelease(release)
	}
	m.maskVariants(r)
	for i := range r.Phases {
		phase := &r.Phases[i]
		m.maskEach(&phase.Error)
		if phase.Stop != nil {
			// It is replaced, not changed, because the recordings of a lifecycle and its probe may share it.
			phase.Stop = new(*phase.Stop)
			m.maskEach(&phase.Stop.Cause)
		}
	}
	for i := range r.Objects {
		m.maskObject(&r.Objects[i])
	}
	for i := range r.Planted {
		r.Planted[i].Body = m.forObject().maskState(r.Planted[i].Body)
	}
	for i := range r.Events {
		m.maskEach(&r.Events[i].Message)
	}
	for i := range r.Requests {
		request := &r.Requests[i]
		m.maskEachAsData(&request.Message, &request.Selector, &request.Fields, &request.Name, &request.By.Agent)
	}
	for i := range r.Containers {
		container := &r.Containers[i]
		m.maskEachAsData(&container.Image)
		m.maskEach(&container.Message, &container.LogLost)
		m.maskLog(container.Log)
	}
	for i := range r.Gaps {
		m.maskEach(&r.Gaps[i].Message, &r.Gaps[i].Allowed)
	}
}

// maskRules returns a masked copy, since the rules belong to the scenario. Only their reasons are masked: masking the fields
// that match findings could change the verdict.
func (m *masker) maskRules(rules []record.Rule) []record.Rule {
	rules = slices.Clone(rules)
	for i := range rules {
		m.maskEachAsData(&rules[i].Reason)
	}
	return rules
}

func (m *masker) maskRelease(release *record.Release) {
	for _, manifests := range [][]record.Manifest{release.Manifests, release.Dropped} {
		for i := range manifests {
			manifests[i].Body = m.forObject().maskState(manifests[i].Body)
		}
	}
	holdsSecret := func(word record.Word) bool { return m.maskData(word.Text) != word.Text }
	release.Words = slices.DeleteFunc(slices.Clone(release.Words), holdsSecret)
	for name, text := range release.Files {
		release.Files[name] = m.maskData(text)
	}
}

func (m *masker) maskObject(o *record.Object) {
	states := m.forObject()
	o.State = states.maskState(o.State)
	o.Before = states.maskState(o.Before)
	o.Initial = states.maskState(o.Initial)
	if o.Sample != nil {
		o.Sample.Body = states.maskState(o.Sample.Body)
		m.maskEachAsData(&o.Sample.From)
	}
	for _, differences := range [][]record.Difference{o.Unrestored, o.Upgraded} {
		for i := range differences {
			m.maskDifference(&differences[i], o.Ref)
		}
	}
	m.maskEachAsData(&o.Created.By.Agent, &o.Deleted.By.Agent)
	for i := range o.Changes {
		m.maskEachAsData(&o.Changes[i].By.Agent)
	}
}

func (m *masker) maskDifference(d *record.Difference, object record.Ref) {
	at := position{field: namedField(d.Field, fromObject), path: d.Field, freeForm: true}
	if object.Kind == "Secret" {
		at.class = neutralName // its values are fingerprints
	}
	values := m.forObject()
	for _, value := range []*string{&d.New, &d.Old} {
		if json.Valid([]byte(*value)) {
			*value = string(values.maskJSON([]byte(*value), at))
		} else {
			m.maskEachAsData(value)
		}
	}
	m.maskEachAsData(&d.Field, &d.By.Agent)
}

var (
	privateKeyStart = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----\s*$`)
	privateKeyLine  = regexp.MustCompile(`^\s*[A-Za-z0-9+/=]+\s*$`)
)

// maskLog masks a log in place. That includes any private key, whose Secret we may never have seen.
func (m *masker) maskLog(log []record.Line) {
	inPrivateKey := false
	for i, line := range log {
		text := m.maskOutput(line.Text)
		if inPrivateKey && privateKeyLine.MatchString(text) {
			text = masked
		} else {
			inPrivateKey = privateKeyStart.MatchString(text)
		}
		if text != line.Text {
			// A secret may be part of what marks the line as an error, and the checks must still see the error.
			log[i].Text = logline.Mark(text, logline.Classify(line.Text))
		}
	}
}
