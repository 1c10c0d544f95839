package node

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const (
	// stampLayout starts each line of a log file. It has a fixed width, as a kubelet's has.
	stampLayout = "2006-01-02T15:04:05.000000000Z "
	// maxLog keeps a container that prints for ever from filling the disk.
	maxLog = 1 << 30
	// keptEnd is how much of a log's end is kept past maxLog.
	keptEnd = 64 << 10
	cutMark = "\n[the embedded cluster left out part of this log]\n"
)

// logFile is the output of one attempt of a container. A nil *logFile is empty.
type logFile struct {
	path  string
	limit int64

	mu      sync.Mutex
	file    *os.File
	buffer  []byte
	size    int64
	midLine bool
	// end has the last of the output, and skipped counts how much of that is not in the file.
	end     []byte
	skipped int
	// err makes readers fail, since a log with a hole could hide an error.
	err    error
	closed bool
	// grown is closed and replaced at each change.
	grown chan struct{}
}

func createLog(path string) *logFile {
	l := &logFile{path: path, limit: maxLog, grown: make(chan struct{})}
	if l.err = os.MkdirAll(filepath.Dir(path), 0o700); l.err == nil {
		l.file, l.err = os.Create(path)
	}
	return l
}

// Write never fails: that would kill the container, and look like its fault.
func (l *logFile) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.end) > 2*keptEnd {
		l.end = append(l.end[:0], l.end[len(l.end)-keptEnd:]...)
	}
	l.end = append(l.end, p...)
	if l.size < l.limit {
		l.append(p)
	} else {
		l.skipped += len(p)
	}
	return len(p), nil
}

func (l *logFile) append(p []byte) {
	stamp := time.Now().UTC().Format(stampLayout)
	l.buffer = l.buffer[:0]
	for line := range bytes.Lines(p) {
		if !l.midLine {
			l.buffer = append(l.buffer, stamp...)
		}
		l.buffer = append(l.buffer, line...)
		l.midLine = line[len(line)-1] != '\n'
	}
	if l.err == nil {
		_, l.err = l.file.Write(l.buffer)
		l.size += int64(len(l.buffer))
	}
	close(l.grown)
	l.grown = make(chan struct{})
}

func (l *logFile) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.skipped > keptEnd {
		l.append([]byte(cutMark))
	}
	l.append(l.end[len(l.end)-min(l.skipped, keptEnd):])
	if l.file != nil {
		l.err = errors.Join(l.err, l.file.Close())
	}
	l.closed, l.buffer, l.end = true, nil, nil
}

// ending is what a termination message falls back to.
func (l *logFile) ending() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return string(l.end[max(0, len(l.end)-2048):])
}

func (l *logFile) remove() {
	if l != nil {
		_ = os.Remove(l.path) // Whatever stays goes with the cluster.
	}
}

// logOptions are those of kubectl logs.
type logOptions struct {
	follow, timestamps bool
	since              time.Time
	// tail is negative for all the lines.
	tail int
}

// logReader reads a log that may still be growing.
type logReader struct {
	ctx    context.Context
	log    *logFile
	file   *os.File
	follow bool
	// idle is called before waiting.
	idle func()
}

func (r *logReader) Read(p []byte) (int, error) {
	for {
		r.log.mu.Lock()
		failure, closed, grown := r.log.err, r.log.closed, r.log.grown
		// Under the lock, the file never ends in the middle of a stamp.
		n, err := r.file.Read(p)
		r.log.mu.Unlock()
		switch {
		case failure != nil:
			return 0, failure
		case !errors.Is(err, io.EOF) || closed || !r.follow:
			return n, err
		}
		r.idle()
		select {
		case <-grown:
		case <-r.ctx.Done():
			return 0, r.ctx.Err()
		}
	}
}

// copyTo needs the same memory whatever the length of the log or of its lines.
func (l *logFile) copyTo(ctx context.Context, w io.Writer, flush func(), file *os.File, o logOptions) error {
	skip := 0
	if o.tail >= 0 {
		lines := 0
		err := eachPiece(&logReader{log: l, file: file}, func(_ []byte, first bool) error {
			if first {
				lines++
			}
			return nil
		})
		if _, seekErr := file.Seek(0, io.SeekStart); err != nil || seekErr != nil {
			return errors.Join(err, seekErr)
		}
		skip = lines - o.tail
	}

	out := bufio.NewWriterSize(w, 64<<10)
	idle := func() {
		_ = out.Flush() // The error stays for the next write.
		flush()
	}
	wanted := false
	err := eachPiece(&logReader{ctx: ctx, log: l, file: file, follow: o.follow, idle: idle}, func(piece []byte, first bool) error {
		if first {
			skip--
			wanted = skip < 0
			if !o.since.IsZero() {
				stamp, _ := time.Parse(stampLayout, string(piece[:len(stampLayout)]))
				wanted = wanted && !stamp.Before(o.since)
			}
			if !o.timestamps {
				piece = piece[len(stampLayout):]
			}
		}
		if !wanted {
			return nil
		}
		_, err := out.Write(piece)
		return err
	})
	return errors.Join(err, out.Flush())
}

// eachPiece passes on each line, in several pieces if it is long. The first has the stamp.
func eachPiece(r io.Reader, visit func(piece []byte, first bool) error) error {
	lines := bufio.NewReaderSize(r, 64<<10)
	for first := true; ; {
		piece, err := lines.ReadSlice('\n')
		more := errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !more && !errors.Is(err, io.EOF) {
			return err
		}
		if len(piece) > 0 {
			if err := visit(piece, first); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		first = !more
	}
}
