// Package redact keeps the values of Secrets out of recordings.
package redact

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// Secrets is a set of secret values. The zero value is empty.
type Secrets struct{ values map[string]bool }

// Values returns a Secret's data and stringData, decoded.
func Values(secret *unstructured.Unstructured) map[string]string {
	values := map[string]string{}
	for _, field := range []string{"data", "stringData"} {
		data, _ := secret.Object[field].(map[string]any)
		for key, value := range data {
			text, _ := value.(string)
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && field == "data" {
				text = string(decoded)
			}
			values[key] = text
		}
	}
	return values
}

// Learn adds a Secret's values.
func (s *Secrets) Learn(secret *unstructured.Unstructured) {
	if s.values == nil {
		s.values = map[string]bool{}
	}
	for _, value := range Values(secret) {
		s.values[value] = true
	}
}

// Clone returns an independent copy.
func (s *Secrets) Clone() *Secrets { return &Secrets{maps.Clone(s.values)} }

// Mask replaces each value, plain or in base64, wherever it stands in a
// recording. It replaces tokens and private keys too, whose Secret we may
// never have seen.
func (s *Secrets) Mask(r *record.Recording) {
	m := newMasker(s.values, publicWords(r))
	text := func(fields ...*string) {
		for _, field := range fields {
			*field = m.mask(*field)
		}
	}
	release := func(release *record.Release) {
		for i := range release.Manifests {
			release.Manifests[i].Body = m.maskJSON(release.Manifests[i].Body)
		}
		for name, content := range release.Files {
			release.Files[name] = m.mask(content)
		}
	}
	release(&r.Release)
	for i := range r.Neighbours {
		release(&r.Neighbours[i])
	}
	for i := range r.Phases {
		text(&r.Phases[i].Error)
		if stop := r.Phases[i].Stop; stop != nil {
			r.Phases[i].Stop = &record.Stop{Object: stop.Object, Cause: m.mask(stop.Cause)}
		}
	}
	for i := range r.Objects {
		r.Objects[i].State, r.Objects[i].Before = m.maskJSON(r.Objects[i].State), m.maskJSON(r.Objects[i].Before)
	}
	for i := range r.Events {
		text(&r.Events[i].Message)
	}
	for i := range r.Requests {
		text(&r.Requests[i].Message, &r.Requests[i].Selector, &r.Requests[i].Name, &r.Requests[i].By.Agent)
	}
	for i := range r.Containers {
		c := &r.Containers[i]
		text(&c.Message, &c.LogLost)
		inKey := false
		for j := range c.Log {
			line := &c.Log[j].Text
			if *line = m.mask(*line); inKey && keyLine.MatchString(*line) {
				*line = masked
			} else {
				inKey = keyStart.MatchString(*line)
			}
		}
	}
	for i := range r.Gaps {
		text(&r.Gaps[i].Message)
	}
}

var (
	keyStart = regexp.MustCompile(`-----BEGIN [A-Z ]*PRIVATE KEY-----\s*$`)
	keyLine  = regexp.MustCompile(`^\s*[A-Za-z0-9+/=]+\s*$`)
)

// vocabulary holds words that settings put into Secrets, and that the checks
// must still be able to read.
const vocabulary = `true false null none default error errors fatal panic warn warning info debug trace level
	http https json text forbidden kubectl create update patch delete list watch helm keep`

// publicWords returns what a recording names anyway. A Secret often holds such
// a word, as a user or host name; masking it would hide nothing and garble the
// findings.
func publicWords(r *record.Recording) string {
	words := map[string]bool{vocabulary: true, r.Release.Name: true, r.Release.Namespace: true, r.Release.Chart: true}
	for _, m := range r.Release.Manifests {
		words[m.Name] = true
	}
	for _, o := range r.Objects {
		words[o.Name], words[o.Namespace] = true, true
	}
	for _, kind := range r.Kinds {
		words[kind.Kind], words[kind.Resource], words[kind.Group] = true, true, true
	}
	var all strings.Builder
	for word := range words {
		all.WriteString(word + " ")
	}
	return all.String()
}

// structural matches the keys whose values the API fixes, such as "Always".
var structural = regexp.MustCompile(`^(apiVersion|kind|uid|resourceVersion|type|status|phase|reason|operator|protocol|verbs|resources|apiGroups?|accessModes|whenDeleted|whenScaled)$|(Policy|Time|Timestamp|At)$`)

func (m *masker) maskJSON(raw json.RawMessage) json.RawMessage {
	var fields map[string]any
	if utiljson.Unmarshal(raw, &fields) != nil {
		return raw
	}
	changed := false
	var walk func(value any, free bool) any
	walk = func(value any, free bool) any {
		switch v := value.(type) {
		case string:
			hidden := m.mask(v)
			changed = changed || hidden != v
			return hidden
		case []any:
			for i := range v {
				v[i] = walk(v[i], free)
			}
		case map[string]any:
			for key, item := range v {
				if free || !structural.MatchString(key) || !isWord(item) {
					v[key] = walk(item, free || key == "data" || key == "annotations")
				}
			}
		}
		return value
	}
	if walk(fields, false); !changed {
		return raw
	}
	raw, _ = json.Marshal(fields) // it was decoded from JSON
	return raw
}

// isWord reports whether a value could be one that the API fixes.
func isWord(value any) bool {
	switch v := value.(type) {
	case string:
		return !strings.ContainsAny(v, " \n=")
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !isWord(item) })
	}
	return false
}
