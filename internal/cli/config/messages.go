package config

import (
	"io"
	"sync"
)

// SendMessagesTo sends the harness's notices to w, and with --verbose its debug output too.
// A later call redirects both, also for code that already holds Harness.Notices or Harness.Debug.
func (c *Config) SendMessagesTo(w io.Writer) {
	if messages, ok := c.Harness.Notices.(*redirectableWriter); ok {
		messages.redirect(w)
		return
	}
	c.Harness.Notices = &redirectableWriter{target: w}
	if c.Verbose {
		c.Harness.Debug = c.Harness.Notices
	}
}

// redirectableWriter passes writes on to a target that can be replaced. It is safe for concurrent use.
type redirectableWriter struct {
	mu     sync.Mutex
	target io.Writer
}

func (w *redirectableWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.target.Write(p)
}

func (w *redirectableWriter) redirect(target io.Writer) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.target = target
}
