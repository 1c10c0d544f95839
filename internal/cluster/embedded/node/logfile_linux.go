package node

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const (
	// timestampLayout is the format of the timestamp that starts each line of a log file. Its width is fixed, as on a kubelet.
	timestampLayout = "2006-01-02T15:04:05.000000000Z "
	// maxLogBytes keeps a container that prints for ever from filling the disk.
	maxLogBytes = 1 << 30
	// keptTailBytes is how much of the end of a longer log is added to the file when the container exits.
	keptTailBytes = 64 << 10
	// truncationMark is written into a log file at the point where output was left out.
	truncationMark = "\n[the embedded cluster left out part of this log]\n"
	// maxLogMessageBytes is how much of the end of a log can become a termination message, as on a kubelet.
	maxLogMessageBytes = 2048
)

// logFile stores the output of one attempt of a container, with a timestamp on each line.
type logFile struct {
	path string
	// limit is the file size past which only the tail of the output is kept.
	limit int64

	// mu guards the fields below.
	mu   sync.Mutex
	file *os.File
	size int64
	// buffer is reused for each write to the file.
	buffer []byte
	// midLine is true if the file does not end with a line break.
	midLine bool
	// tail holds the latest output, at least keptTailBytes of it if there is that much.
	tail []byte
	// skipped counts the bytes of output that came past the limit, and so are not in the file.
	skipped int
	// err is the first failure to write the file. Readers then get it too, since a log with a gap could hide an error.
	err    error
	closed bool
	// changed is closed and replaced at each change, to wake the readers that follow the log.
	changed chan struct{}
}

// createLog creates a log file. If that fails, readers of the log get the error.
func createLog(path string) *logFile {
	l := &logFile{path: path, limit: maxLogBytes, changed: make(chan struct{})}
	l.err = os.MkdirAll(filepath.Dir(path), 0o700)
	if l.err == nil {
		l.file, l.err = os.Create(path)
	}
	return l
}

// Write never returns an error, because that would kill the container and look like the chart's fault.
func (l *logFile) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.tail) > 2*keptTailBytes {
		l.tail = append(l.tail[:0], l.tail[len(l.tail)-keptTailBytes:]...)
	}
	l.tail = append(l.tail, p...)
	if l.size < l.limit {
		l.writeToFile(p)
	} else {
		l.skipped += len(p)
	}
	return len(p), nil
}

// writeToFile appends output to the file with timestamps, and wakes the readers. The caller must hold l.mu.
func (l *logFile) writeToFile(p []byte) {
	timestamp := time.Now().UTC().Format(timestampLayout)
	l.buffer = l.buffer[:0]
	for line := range bytes.Lines(p) {
		if !l.midLine {
			l.buffer = append(l.buffer, timestamp...)
		}
		l.buffer = append(l.buffer, line...)
		l.midLine = line[len(line)-1] != '\n'
	}
	if l.err == nil {
		_, l.err = l.file.Write(l.buffer)
		l.size += int64(len(l.buffer))
	}
	close(l.changed)
	l.changed = make(chan struct{})
}

// close appends the tail of any skipped output, and ends the log for its readers.
func (l *logFile) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.skipped > keptTailBytes {
		l.writeToFile([]byte(truncationMark))
	}
	l.writeToFile(l.tail[len(l.tail)-min(l.skipped, keptTailBytes):])
	if l.file != nil {
		l.err = errors.Join(l.err, l.file.Close())
	}
	l.closed = true
	l.buffer = nil
	l.tail = nil
}

// terminationMessage returns the end of the log, for the policy FallbackToLogsOnError. It must be called before close.
func (l *logFile) terminationMessage() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return string(l.tail[max(0, len(l.tail)-maxLogMessageBytes):])
}

// remove deletes the file. It does nothing for a nil log, which a simulated container has.
func (l *logFile) remove() {
	if l != nil {
		_ = os.Remove(l.path) // If this fails, the file is removed with the cluster.
	}
}
