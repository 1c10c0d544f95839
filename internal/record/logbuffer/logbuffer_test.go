package logbuffer

import (
	"io"
	"strings"
	"testing"
)

func TestLongLogKeepsItsStartAndItsLastLine(t *testing.T) {
	const stamp = "2026-01-02T03:04:05.000000006Z "
	for name, middle := range map[string]string{
		"many lines": strings.Repeat(stamp+"working\n", 200_000) + stamp,
		"one line":   stamp + strings.Repeat("x", 8<<20),
	} {
		t.Run(name, func(t *testing.T) {
			var b Buffer
			whole := stamp + "first\n" + middle + "error: last"
			if _, err := io.Copy(&b, io.LimitReader(strings.NewReader(whole), int64(len(whole)))); err != nil {
				t.Fatal(err)
			}
			lines := b.Lines()
			var kept, cut int64
			for _, line := range lines {
				kept, cut = kept+int64(len(line.Text)), cut+line.Cut
			}
			if lines[0].Text != "first" || lines[0].At.Nanosecond() != 6 || !strings.HasSuffix(lines[len(lines)-1].Text, "error: last") {
				t.Errorf("it begins with %v and ends with %.50q", lines[0], lines[len(lines)-1].Text)
			}
			if kept > 2*logLimit || cut < int64(len(whole))-3*logLimit {
				t.Errorf("of %d bytes, %d were kept and %d marked as cut", len(whole), kept, cut)
			}
		})
	}
}

func TestKubeletsErrorIsNotALogLine(t *testing.T) {
	for text, want := range map[string]bool{
		"unable to retrieve container logs for containerd://1": true,
		"2026-01-02T03:04:05Z failed to connect\n":             false,
	} {
		var b Buffer
		if _, err := b.Write([]byte(text)); err != nil || (b.KubeletError() != "") != want {
			t.Errorf("%q: the kubelet says %q, error %v", text, b.KubeletError(), err)
		}
	}
}
