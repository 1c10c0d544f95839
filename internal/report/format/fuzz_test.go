package format

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/report"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// places returns a setter for each value in a JSON document, in a stable order.
func places(value any) (setters []func(any)) {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			setters = append(append(setters, func(to any) { v[key] = to }), places(v[key])...)
		}
	case []any:
		for i := range v {
			setters = append(append(setters, func(to any) { v[i] = to }), places(v[i])...)
		}
	}
	return setters
}

// A recording comes from a stranger's bug report. Changing its bytes mostly
// breaks the JSON, so this changes one value of a real one.
func FuzzDamagedRecording(f *testing.F) {
	sample, err := os.ReadFile("../../../pkg/record/testdata/v1.json")
	if err != nil {
		f.Fatal(err)
	}
	for i, value := range []string{`null`, `""`, `{}`, `[]`, `[{}]`, `-1`, `"Pod"`, `"0001-01-01T00:00:00Z"`} {
		f.Add(uint(i*211), value)
	}
	f.Fuzz(func(t *testing.T, at uint, value string) {
		var document any
		must(t, json.Unmarshal(sample, &document))
		setters := places(document)
		set := setters[at%uint(len(setters))]
		if json.Valid([]byte(value)) {
			set(json.RawMessage(value))
		} else {
			set(value)
		}
		damaged, err := json.Marshal(document)
		must(t, err)
		recording, err := record.Read(bytes.NewReader(damaged))
		if err != nil {
			return
		}
		r := report.New(report.Judged(judge.Judge(recording, judge.Error), recording))
		for _, format := range Names() {
			must(t, Write(io.Discard, r, format))
		}
	})
}
