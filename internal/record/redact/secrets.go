// Package redact keeps passwords, tokens and keys out of recordings, errors and verbose output.
//
// It works in two steps. A Secrets collects secret values from Helm values and Kubernetes objects. It recognises them by the
// name of their field (names.go), by the text around them (candidates.go) and by their appearance (looks.go). Its Mask
// methods then replace those values wherever they appear, also when escaped or encoded.
//
// A password can be an ordinary word, such as "postgres", that also names an image or a user. Such a public word (public.go)
// is masked only where it is used as a password, so that findings do not change.
package redact

import (
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Secrets collects the secret values of one scenario. The zero value is empty, and a nil Secrets
// learns nothing. It is safe for concurrent use.
type Secrets struct {
	// pending holds the documents that have been added but not searched yet. Searching is put off until something is masked,
	// because the recorder calls Learn while it holds its own lock. pendingMu guards pending.
	pendingMu sync.Mutex
	pending   []document

	// mu guards the fields below.
	mu        sync.Mutex
	collector *collector
	// masker is reused until the collector finds something new. revision is the collector's revision when masker was built.
	masker   *masker
	revision int
}

// document is an object, or the values of a release.
type document struct {
	fields map[string]any
	source source
}

// Learn adds the secrets that an object of any kind holds. The object must not be changed afterwards.
func (s *Secrets) Learn(object *unstructured.Unstructured) {
	s.enqueue(document{fields: object.Object, source: fromObject})
}

// LearnValues adds the secrets in the values of a Helm release. The values must not be changed afterwards.
func (s *Secrets) LearnValues(values map[string]any) {
	s.enqueue(document{fields: values, source: fromValues})
}

// AddPublic adds words that must stay readable even if a password is equal to one, such as the path of a chart.
func (s *Secrets) AddPublic(words ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.searchPending()
	s.collector.public.addOrdinary(words...)
}

func (s *Secrets) enqueue(d document) {
	if s == nil {
		return
	}
	s.pendingMu.Lock()
	defer s.pendingMu.Unlock()
	s.pending = append(s.pending, d)
}

// searchPending hands the pending documents to the collector. The caller holds s.mu.
func (s *Secrets) searchPending() {
	s.pendingMu.Lock()
	pending := s.pending
	s.pending = nil
	s.pendingMu.Unlock()

	if s.collector == nil {
		s.collector = newCollector()
	}
	for _, d := range pending {
		s.collector.searchDocument(d.fields, d.source)
	}
}

// currentMasker returns a masker for all that the collector has found. The caller holds s.mu.
func (s *Secrets) currentMasker() *masker {
	if s.masker == nil || s.revision != s.collector.revision() {
		s.masker = newMasker(s.collector.found, s.collector.public.index())
		s.revision = s.collector.revision()
	}
	return s.masker
}

// MaskText masks a message that is shown before there is a recording, or outside of one.
func (s *Secrets) MaskText(text string) string {
	if s == nil {
		return text
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.searchPending()
	return s.currentMasker().maskOutput(text)
}

// MaskError returns an error that wraps err and has a masked message. It returns nil for nil.
func (s *Secrets) MaskError(err error) error {
	if err == nil {
		return nil
	}
	return maskedError{message: s.MaskText(err.Error()), cause: err}
}

type maskedError struct {
	message string
	cause   error
}

func (e maskedError) Error() string { return e.message }

func (e maskedError) Unwrap() error { return e.cause }
