package record_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lifecycle/lifecycle/pkg/assert"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// sample was stored by the first release. It is never regenerated.
const sample = "testdata/v1.json"

func readSample(t testing.TB) []byte {
	t.Helper()
	data, err := os.ReadFile(sample)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestVersion1OpensWhole(t *testing.T) {
	stored := readSample(t)
	r, err := record.Read(bytes.NewReader(stored))
	if err != nil {
		t.Fatal(err)
	}
	var written bytes.Buffer
	if err := record.Write(&written, r); err != nil {
		t.Fatal(err)
	}
	var want, got map[string]any
	if err := errors.Join(json.Unmarshal(stored, &want), json.Unmarshal(written.Bytes(), &got)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("reading lost or changed something (-stored +read):\n%s", diff)
	}

	result := assert.Judge(r, assert.Error)
	var found []string
	for _, f := range result.Findings {
		found = append(found, fmt.Sprint(f.Severity, " ", f.Check, " ", f.Object))
	}
	wantFindings := []string{"error rbac-denied Job/shop-cleanup", "error hook-log Job/shop-cleanup"}
	if diff := cmp.Diff(wantFindings, found); diff != "" || !result.Reproduced {
		t.Errorf("reproduced = %v; findings (-want +got):\n%s", result.Reproduced, diff)
	}
}

type spaces struct{}

func (spaces) Read(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte(" "), len(p))), nil }

func TestReadRefuses(t *testing.T) {
	for want, input := range map[string]io.Reader{
		"format version 2, and this lifecycle reads up to 1": strings.NewReader(`{"phases": "of another shape", "version": 2}`),
		"line 2: invalid character":                          strings.NewReader("{\n?"),
		"unexpected end":                                     bytes.NewReader(readSample(t)[:1000]),
		`lacks "version" or "scenario"`:                      strings.NewReader(`{"version": 1, "scenarios": []}`),
		`"probes" holds a null`:                              strings.NewReader(`{"version": 1, "scenario": "a", "probes": [null]}`),
		"larger than the limit of 256 MiB":                   spaces{},
	} {
		if _, err := record.Read(input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// Whatever Read accepts can be judged.
func FuzzRead(f *testing.F) {
	f.Add(readSample(f))
	f.Add([]byte(`{"version":1,"scenario":"a",
		"objects":[{"kind":"Pod","uid":"1","parent":"1","link":"owner","party":"release","state":[]}]}`))
	f.Add([]byte(`{"version":1,"scenario":"a","containers":[{"pod":"none","log":[{"text":"error: x"}]}],"probes":[{"probe":"?"}]}`))
	f.Add([]byte(`{"version":1,"scenario":"a",
		"objects":[{"kind":"Secret","uid":"1","party":"release"}],"containers":[{"pod":"1"}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := record.Read(bytes.NewReader(data))
		if err == nil && assert.Judge(r, assert.Error).Verdict == "" {
			t.Error("no verdict")
		}
	})
}

func ExampleRead() {
	r, err := record.Read(strings.NewReader(`{"version": 1, "scenario": "shop", "objects": [
		{"kind": "Service", "name": "shop", "party": "release", "gone": "2026-01-02T03:04:05Z"},
		{"kind": "PersistentVolumeClaim", "name": "data-shop-0", "party": "release"}]}`))
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, o := range r.Objects {
		if o.Party == record.PartyRelease && o.Survived() {
			fmt.Println(o.Ref)
		}
	}
	// Output: PersistentVolumeClaim/data-shop-0
}
