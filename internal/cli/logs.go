package cli

import (
	"io"
	"log"
	"log/slog"
	"sync"

	"github.com/sirupsen/logrus"
	"k8s.io/klog/v2"

	"github.com/lifecycle/lifecycle/internal/record/redact"
)

// connectKlog makes klog write through the standard package log. The output of package log can be changed safely while other
// goroutines are logging, and klog's own cannot.
var connectKlog = sync.OnceFunc(func() { klog.SetSlogLogger(slog.Default()) })

// routeLibraryLogs points the process-wide loggers of Helm, kustomize and the Kubernetes client at w.
// If w is nil, what they log is discarded.
func routeLibraryLogs(w io.Writer) {
	if w == nil {
		w = io.Discard
	}
	w = redact.NewWriter(w)
	connectKlog()
	log.SetOutput(w)
	logrus.SetOutput(w)
}
