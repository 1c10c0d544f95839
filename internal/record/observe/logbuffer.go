package observe

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lifecycle/lifecycle/pkg/record"
)

const (
	// logLimit is how much is kept of a log's start, and again of its end.
	logLimit = 1 << 20
	// lineLimit is the same for a line.
	lineLimit = 16 << 10
)

// logBuffer takes a log with timestamps, and keeps its start and its end.
type logBuffer struct {
	skew time.Duration
	// noSpace is set once a line says that a disk is full.
	noSpace atomic.Bool

	mu         sync.Mutex
	head, tail []string
	// headSize and tailSize are their bytes, and cut those dropped in between.
	headSize, tailSize int
	cut                int64
	// partial is the line being written, of which partialCut bytes were dropped.
	partial    []byte
	partialCut int
}

func (b *logBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for piece := range bytes.Lines(data) {
		b.partial = append(b.partial, piece...)
		if excess := len(b.partial) - 2*lineLimit; excess > 0 {
			b.partial = slices.Delete(b.partial, lineLimit, lineLimit+excess)
			b.partialCut += excess
		}
		if piece[len(piece)-1] == '\n' {
			for _, line := range b.pending() {
				b.add(line)
			}
			b.partial, b.partialCut = b.partial[:0], 0
		}
	}
	return len(data), nil
}

// cutMark begins a stored line that stands for bytes left out. No log line has a newline there.
const cutMark = "\n"

// pending returns the line being written: whole, or as its start, a mark and its end.
func (b *logBuffer) pending() []string {
	switch {
	case len(b.partial) == 0:
		return nil
	case b.partialCut == 0:
		return []string{string(b.partial)}
	}
	return []string{string(b.partial[:lineLimit]), fmt.Sprint(cutMark, b.partialCut), string(b.partial[lineLimit:])}
}

func (b *logBuffer) add(line string) {
	if strings.Contains(line, "o space left") { // Go's is "no", and the C library's "No"
		b.noSpace.Store(true)
	}
	if b.headSize < logLimit {
		b.head, b.headSize = append(b.head, line), b.headSize+len(line)
		return
	}
	b.tail, b.tailSize = append(b.tail, line), b.tailSize+len(line)
	for b.tailSize > logLimit {
		b.cut, b.tailSize = b.cut+int64(len(b.tail[0])), b.tailSize-len(b.tail[0])
		b.tail = b.tail[1:]
	}
}

// lines returns the log so far.
func (b *logBuffer) lines() []record.Line {
	b.mu.Lock()
	defer b.mu.Unlock()
	var cut []string
	if b.cut > 0 {
		cut = []string{fmt.Sprint(cutMark, b.cut)}
	}
	var lines []record.Line
	for _, text := range slices.Concat(b.head, cut, b.tail, b.pending()) {
		lines = append(lines, b.parse(text))
	}
	return lines
}

func (b *logBuffer) parse(text string) record.Line {
	if size, err := strconv.ParseInt(strings.TrimPrefix(text, cutMark), 10, 64); err == nil && strings.HasPrefix(text, cutMark) {
		return record.Line{Text: fmt.Sprintf("[%d bytes cut]", size), Cut: size}
	}
	text = strings.ToValidUTF8(strings.TrimRight(text, "\r\n"), "\ufffd")
	stamp, rest, _ := strings.Cut(text, " ")
	if at, err := time.Parse(time.RFC3339Nano, stamp); err == nil {
		return record.Line{At: at.Add(b.skew), Text: rest}
	}
	return record.Line{Text: text}
}

// last returns the log's last line.
func (b *logBuffer) last() record.Line {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, lines := range [][]string{b.pending(), b.tail, b.head} {
		if len(lines) > 0 {
			return b.parse(lines[len(lines)-1])
		}
	}
	return record.Line{}
}

// complaint returns what the kubelet wrote in place of the log's rest. It has
// sent status 200 by then, so only the missing timestamp gives that away.
func (b *logBuffer) complaint() string {
	last := b.last()
	if last.At.IsZero() && (strings.HasPrefix(last.Text, "unable to retrieve container logs") || strings.HasPrefix(last.Text, "failed to ")) {
		return last.Text
	}
	return ""
}
