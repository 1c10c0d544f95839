package logline

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var samples = map[string]Class{
	`E1225 12:00:01.000000       7 reflector.go:205] "Failed to watch"`:                  Error,
	`F1225 12:00:01.000000       7 main.go:1] giving up`:                                 Error,
	`error: unknown flag: --al`:                                                          Error,
	"\x1b[31mError:\x1b[0m no such release\r":                                            Error,
	`Error from server (Forbidden): secrets "a" is forbidden: clusterrole "b" not found`: Error,
	`The connection to the server localhost:8080 was refused`:                            Error,
	`{"level":"error","msg":"sync failed"}`:                                              Error,
	`{"severity":"FATAL"}`:                                                               Error,
	`time=12:00 level=error msg="sync failed"`:                                           Error,
	`msg="a \"quoted\" word" level="error"`:                                              Error,
	`panic: key "a" not found`:                                                           Error,
	`Traceback (most recent call last):`:                                                 Error,
	`bash: line 3: jq: command not found`:                                                NoCommand,
	`/bin/sh: 1: jq: not found`:                                                          NoCommand,
	`sh: jq: not found`:                                                                  NoCommand,
	`/scripts/clean.sh: line 2: jq: not found`:                                           NoCommand,
	`Error from server (NotFound): secrets "token" not found`:                            NotFound,
	`error: no matching resources found`:                                                 NotFound,
	`{"level":"error","err":"secrets \"token\" not found"}`:                              NotFound,

	``:                                     Fine,
	`finished with 0 errors`:               Fine,
	`errors: 0`:                            Fine,
	`configmap "error-pages" deleted`:      Fine,
	`error-pages   1      5s`:              Fine,
	`secret token: not found`:              Fine,
	`+ echo 'error: jq: command not found`: Fine,
	`W1225 12:00:01.000000       7 client.go:1] error: retrying`: Fine,
	`{"err":"secrets \"token\" not found","level":"info"}`:       Fine,
	`{"level":"info","config":{"level":"error"}}`:                Fine,
	`level=info msg="set level=error"`:                           Fine,
	`msg="set level=error" level=debug`:                          Fine,
	`starting with --log-level=error`:                            Fine,
}

// everySample adds the lines in testdata, where "## " begins a heading.
func everySample(t testing.TB) map[string]Class {
	all := maps.Clone(samples)
	for file, class := range map[string]Class{"fine.log": Fine, "not-found.log": NotFound, "error.log": Error} {
		text, err := os.ReadFile(filepath.Join("testdata", file))
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			if !strings.HasPrefix(line, "## ") {
				all[strings.TrimSuffix(line, "\n")] = class
			}
		}
	}
	return all
}

func TestMarkRestoresTheClassWhateverWordIsMasked(t *testing.T) {
	for line, class := range everySample(t) {
		for _, word := range append(strings.Fields(line), line) {
			if marked := Mark(strings.ReplaceAll(line, word, "***"), class); Classify(marked) != class {
				t.Errorf("%q without %q became %q, which is not of class %d", line, word, marked, class)
			}
		}
	}
}

func TestClassify(t *testing.T) {
	for line, want := range everySample(t) {
		if got := Classify(line); got != want {
			t.Errorf("Classify(%q) = %d, want %d", line, got, want)
		}
	}
}

func FuzzClassify(f *testing.F) {
	for line := range everySample(f) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if got, want := Classify(line+"\r"), Classify(line); got != want {
			t.Errorf("a carriage return turns class %d into %d", want, got)
		}
		if IsError("+ " + line) {
			t.Error("a shell's trace counts as an error")
		}
		if !IsError("error: x" + line) {
			t.Error("what follows hides an error")
		}
	})
}

func BenchmarkClassify(b *testing.B) {
	for name, line := range map[string]string{
		"prose":   strings.Repeat("deleted one more object ", 4),
		"dated":   "2026-01-05 10:00:00,123 [main] INFO com.shop.Cleanup - deleted one more object",
		"labeled": "cleanup: deleted one more object, and there are some more of them to go",
		"json":    `{"level":"info","time":"2026-01-05T10:00:00Z","msg":"deleted one more object"}`,
		"error":   `Error from server (NotFound): secrets "one-more-object" not found`,
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(line)))
			for b.Loop() {
				Classify(line)
			}
		})
	}
}
