package redact

import (
	"bytes"
	"io"
	"sync"
)

// Writer masks what passes through it, line by line. It is safe for concurrent use.
type Writer struct {
	out io.Writer

	mu sync.Mutex
	// hidden counts, for each Secrets, the calls of Hide that are in effect.
	hidden map[*Secrets]int
	// partial is the start of a line whose end has not been written yet.
	partial []byte
}

// NewWriter returns a Writer that writes to out. Until Hide is called, it masks only
// what a line itself shows to be a secret, such as the password in a URL.
func NewWriter(out io.Writer) *Writer {
	return &Writer{out: out, hidden: map[*Secrets]int{}}
}

// Hide makes the writer mask a set of secrets, with all that the set learns later, until stop is called.
func (w *Writer) Hide(secrets *Secrets) (stop func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hidden[secrets]++
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		_ = w.flush(len(w.partial)) // verbose output is not worth failing a run for
		w.hidden[secrets]--
		if w.hidden[secrets] == 0 {
			delete(w.hidden, secrets)
		}
	}
}

// Write passes on the complete lines. It holds back the rest, since a secret may be split between two writes.
func (w *Writer) Write(data []byte) (int, error) {
	if w.out == io.Discard {
		return len(data), nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.partial = append(w.partial, data...)
	return len(data), w.flush(bytes.LastIndexByte(w.partial, '\n') + 1)
}

// flush masks and writes the first size bytes that were held back.
func (w *Writer) flush(size int) error {
	if size == 0 {
		return nil
	}
	text := string(w.partial[:size])
	w.partial = w.partial[size:]
	for secrets := range w.hidden {
		text = secrets.MaskText(text)
	}
	if len(w.hidden) == 0 {
		text = new(Secrets).MaskText(text)
	}
	_, err := io.WriteString(w.out, text)
	return err
}
