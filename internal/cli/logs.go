package cli

import (
	"io"
	"log"
	"log/slog"
	"sync"

	"github.com/sirupsen/logrus"
	"k8s.io/klog/v2"
)

var routeLogs sync.Once

// sendLibraryLogs points the process-wide loggers of Helm and the Kubernetes
// client at w. They all end up in package log, the one that may safely be
// redirected while others write to it.
func sendLibraryLogs(w io.Writer) {
	routeLogs.Do(func() { klog.SetSlogLogger(slog.Default()) })
	log.SetOutput(w)
	logrus.SetOutput(w)
}
