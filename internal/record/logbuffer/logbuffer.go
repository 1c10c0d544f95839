// Package logbuffer keeps the start and the end of a container's log in bounded memory.
package logbuffer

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
	// logLimit is how many bytes are kept of a log's start, and again of its end.
	logLimit = 1 << 20
	// lineLimit is how many bytes are kept of a line's start, and again of its end.
	lineLimit = 16 << 10
)

// Buffer is a writer for a container's log with timestamps. It is safe for concurrent use.
type Buffer struct {
	// ClockSkew is what must be added to the log's timestamps to get our time.
	ClockSkew time.Duration
	// sawNoSpace is set once a line says that a disk is full.
	sawNoSpace atomic.Bool

	mu sync.Mutex
	// head and tail are the first and the last lines, and headSize and tailSize are their sizes in bytes.
	head, tail         []string
	headSize, tailSize int
	// dropped counts the bytes that were dropped between the two.
	dropped int64
	// partial is the line that is being written, and partialDropped counts the bytes dropped from its middle.
	partial        []byte
	partialDropped int
}

// SawNoSpace reports whether a line so far has said that a disk is full.
func (b *Buffer) SawNoSpace() bool { return b.sawNoSpace.Load() }

// Write adds to the log. It never fails.
func (b *Buffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for piece := range bytes.Lines(data) {
		b.partial = append(b.partial, piece...)
		if excess := len(b.partial) - 2*lineLimit; excess > 0 {
			b.partial = slices.Delete(b.partial, lineLimit, lineLimit+excess)
			b.partialDropped += excess
		}
		if piece[len(piece)-1] == '\n' {
			for _, line := range b.partialLines() {
				b.add(line)
			}
			b.partial = b.partial[:0]
			b.partialDropped = 0
		}
	}
	return len(data), nil
}

// cutMark is the prefix of a stored line that stands for dropped bytes and gives their number. No real line begins with it.
const cutMark = "\n"

// partialLines returns the line that is being written. If its middle was dropped, it returns three lines: the start, a line
// with cutMark, and the end.
func (b *Buffer) partialLines() []string {
	switch {
	case len(b.partial) == 0:
		return nil
	case b.partialDropped == 0:
		return []string{string(b.partial)}
	}
	return []string{string(b.partial[:lineLimit]), fmt.Sprint(cutMark, b.partialDropped), string(b.partial[lineLimit:])}
}

func (b *Buffer) add(line string) {
	if strings.Contains(line, "o space left") { // Go writes "no space left", and the C library "No space left"
		b.sawNoSpace.Store(true)
	}
	if b.headSize < logLimit {
		b.head = append(b.head, line)
		b.headSize += len(line)
		return
	}
	b.tail = append(b.tail, line)
	b.tailSize += len(line)
	for b.tailSize > logLimit {
		b.dropped += int64(len(b.tail[0]))
		b.tailSize -= len(b.tail[0])
		b.tail = b.tail[1:]
	}
}

// Lines returns the log so far.
func (b *Buffer) Lines() []record.Line {
	b.mu.Lock()
	defer b.mu.Unlock()
	var cut []string
	if b.dropped > 0 {
		cut = []string{fmt.Sprint(cutMark, b.dropped)}
	}
	var lines []record.Line
	for _, text := range slices.Concat(b.head, cut, b.tail, b.partialLines()) {
		lines = append(lines, b.parseLine(text))
	}
	return lines
}

func (b *Buffer) parseLine(text string) record.Line {
	if count, isCut := strings.CutPrefix(text, cutMark); isCut {
		if size, err := strconv.ParseInt(count, 10, 64); err == nil {
			return record.Line{Text: fmt.Sprintf("[%d bytes cut]", size), Cut: size}
		}
	}
	text = strings.ToValidUTF8(strings.TrimRight(text, "\r\n"), "\ufffd")
	timestamp, rest, _ := strings.Cut(text, " ")
	if at, err := time.Parse(time.RFC3339Nano, timestamp); err == nil {
		return record.Line{At: at.Add(b.ClockSkew), Text: rest}
	}
	return record.Line{Text: text}
}

// LastLine returns the last line of the log so far.
func (b *Buffer) LastLine() record.Line {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, lines := range [][]string{b.partialLines(), b.tail, b.head} {
		if len(lines) > 0 {
			return b.parseLine(lines[len(lines)-1])
		}
	}
	return record.Line{}
}

// KubeletError returns the error that the kubelet wrote in place of the rest of the log, or "". The kubelet
// has already sent status 200 by then, so only the missing timestamp tells its error from a line of the log.
func (b *Buffer) KubeletError() string {
	last := b.LastLine()
	isError := strings.HasPrefix(last.Text, "unable to retrieve container logs") || strings.HasPrefix(last.Text, "failed to ")
	if isError && last.At.IsZero() {
		return last.Text
	}
	return ""
}
