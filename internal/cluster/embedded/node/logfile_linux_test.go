package node

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

func copyLog(t *testing.T, l *logFile, w io.Writer, o logOptions) error {
	file, err := os.Open(l.path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	return l.copyTo(t.Context(), w, func() {}, file, o)
}

func TestLogOptions(t *testing.T) {
	long := strings.Repeat("x", 200_000)
	l := createLog(filepath.Join(t.TempDir(), "log"))
	for _, piece := range []string{"one\ntw", "o\n", long, "\n\nlast"} {
		_, _ = io.WriteString(l, piece)
	}
	l.close()
	for want, o := range map[string]logOptions{
		"one\ntwo\n" + long + "\n\nlast": {tail: -1, follow: true},
		long + "\n\nlast":                {tail: 3},
		"":                               {tail: -1, since: time.Now().Add(time.Hour)},
	} {
		var got strings.Builder
		if err := copyLog(t, l, &got, o); err != nil || got.String() != want {
			t.Errorf("%+v gave %.40q, %v", o, got.String(), err)
		}
	}
}

func TestEndlessLogKeepsItsEnd(t *testing.T) {
	l := createLog(filepath.Join(t.TempDir(), "log"))
	l.limit = 1000
	for range 100_000 {
		_, _ = io.WriteString(l, "still going\n")
	}
	_, _ = io.WriteString(l, "error: the end\n")
	l.close()
	var got strings.Builder
	err := copyLog(t, l, &got, logOptions{tail: -1})
	text := got.String()
	isCut := len(text) <= 2*keptTailBytes && strings.Contains(text, truncationMark)
	if err != nil || !isCut || !strings.HasSuffix(text, "error: the end\n") {
		t.Errorf("got %d bytes, %v", len(text), err)
	}
}

func TestLogWithAHoleCannotBeRead(t *testing.T) {
	l := createLog(filepath.Join(t.TempDir(), "log"))
	_ = l.file.Close()
	if _, err := io.WriteString(l, "lost\n"); err != nil {
		t.Errorf("the container saw %v", err)
	}
	if copyLog(t, l, io.Discard, logOptions{tail: -1}) == nil {
		t.Error("the log passed for complete")
	}
}

func TestHugeLogTakesLittleMemory(t *testing.T) {
	lines, oneLine := bytes.Repeat([]byte(strings.Repeat("x", 127)+"\n"), 256), bytes.Repeat([]byte("x"), 32<<10)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	l := createLog(filepath.Join(t.TempDir(), "log"))
	for _, chunk := range [][]byte{lines, oneLine} {
		for range 50 << 20 / len(chunk) {
			_, _ = l.Write(chunk)
		}
	}
	l.close()
	counter := &limitedWriter{io.Discard, 1 << 30}
	err := copyLog(t, l, counter, logOptions{tail: -1})
	runtime.ReadMemStats(&after)
	read := 1<<30 - counter.left
	allocated := after.TotalAlloc - before.TotalAlloc
	if err != nil || read != 100<<20 || allocated > 10<<20 {
		t.Errorf("read %d bytes with %d allocated, %v", read, allocated, err)
	}
}
