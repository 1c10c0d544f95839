package node

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"time"
)

// logOptions select what is read from a log. They mean the same as the flags of "kubectl logs".
type logOptions struct {
	follow     bool
	timestamps bool
	since      time.Time
	// tail is the number of lines to read from the end, or negative for all lines.
	tail int
}

// logReader reads the file of a log that may still be growing.
type logReader struct {
	log  *logFile
	file *os.File
	// follow makes Read wait for more output until the log is closed. The next two fields are needed only then.
	follow bool
	ctx    context.Context
	// beforeWaiting is called each time the reader has caught up with the log.
	beforeWaiting func()
}

func (r *logReader) Read(p []byte) (int, error) {
	for {
		r.log.mu.Lock()
		writeErr, closed, changed := r.log.err, r.log.closed, r.log.changed
		// While the lock is held, the file never ends in the middle of a timestamp.
		n, err := r.file.Read(p)
		r.log.mu.Unlock()
		if writeErr != nil {
			return 0, writeErr
		}
		moreMayCome := errors.Is(err, io.EOF) && r.follow && !closed
		if !moreMayCome {
			return n, err
		}
		r.beforeWaiting()
		select {
		case <-changed:
		case <-r.ctx.Done():
			return 0, r.ctx.Err()
		}
	}
}

// copyTo writes the selected lines of the log to w. file is the log's file, opened for reading. When it follows
// the log, it calls flush before each wait. Its memory use depends neither on the length of the log nor on that of a line.
func (l *logFile) copyTo(ctx context.Context, w io.Writer, flush func(), file *os.File, o logOptions) error {
	linesToSkip := 0
	if o.tail >= 0 {
		lines, err := l.countLines(file)
		if err != nil {
			return err
		}
		linesToSkip = lines - o.tail
	}

	out := bufio.NewWriterSize(w, 64<<10)
	reader := &logReader{log: l, file: file, follow: o.follow, ctx: ctx}
	reader.beforeWaiting = func() {
		_ = out.Flush() // The next write returns the same error.
		flush()
	}
	lineIsWanted := false
	err := forEachChunk(reader, func(chunk []byte, startsLine bool) error {
		if startsLine {
			linesToSkip--
			lineIsWanted = linesToSkip < 0 && !isOlderThan(chunk, o.since)
			if !o.timestamps {
				chunk = chunk[len(timestampLayout):]
			}
		}
		if !lineIsWanted {
			return nil
		}
		_, err := out.Write(chunk)
		return err
	})
	return errors.Join(err, out.Flush())
}

// countLines returns the number of lines that the log's file has now, and rewinds the file.
func (l *logFile) countLines(file *os.File) (int, error) {
	lines := 0
	err := forEachChunk(&logReader{log: l, file: file}, func(_ []byte, startsLine bool) error {
		if startsLine {
			lines++
		}
		return nil
	})
	_, seekErr := file.Seek(0, io.SeekStart)
	return lines, errors.Join(err, seekErr)
}

// isOlderThan reports whether the timestamp at the start of a line is before since. No line is older than the zero time.
func isOlderThan(line []byte, since time.Time) bool {
	if since.IsZero() {
		return false
	}
	timestamp, _ := time.Parse(timestampLayout, string(line[:len(timestampLayout)]))
	return timestamp.Before(since)
}

// forEachChunk calls visit for each line, or for each 64 KiB of a longer line. The chunk that starts a line has its timestamp.
func forEachChunk(r io.Reader, visit func(chunk []byte, startsLine bool) error) error {
	lines := bufio.NewReaderSize(r, 64<<10)
	startsLine := true
	for {
		chunk, err := lines.ReadSlice('\n')
		lineContinues := errors.Is(err, bufio.ErrBufferFull)
		atEnd := errors.Is(err, io.EOF)
		if err != nil && !lineContinues && !atEnd {
			return err
		}
		if len(chunk) > 0 {
			if err := visit(chunk, startsLine); err != nil {
				return err
			}
		}
		if atEnd {
			return nil
		}
		startsLine = !lineContinues
	}
}
