package main

import (
	"slices"
	"strings"
	"testing"
)

func TestSummarise(t *testing.T) {
	for want, samples := range map[summary][]sample{
		{median: 2, fastest: 2, slowest: 2}:                                 {{seconds: 2}},
		{median: 2, fastest: 1, slowest: 9}:                                 {{seconds: 9}, {seconds: 1}, {seconds: 2}},
		{median: 2, fastest: 1, slowest: 3, processBytes: 5, totalBytes: 8}: {{3, 0, 5, 6}, {1, 0, 4, 8}},
	} {
		if got := summarise(samples); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestRows(t *testing.T) {
	var b bench
	b.recordTime("time", []sample{{seconds: 1}, {seconds: 2}})
	b.recordTimeAndMemory("memory", []sample{{1, 0, 80e6, 400e6}})
	b.compare("at the goal", 8, 8, "")
	b.compare("over it", 1.567, 1.5, " GB")
	want := []string{
		"| time | 1.5 s | 1.0 to 2.0 s | | |",
		"| memory | 1.0 s | 1.0 to 1.0 s | 80 MB | 400 MB |",
		"| at the goal | 8 | 8 | yes |",
		"| over it | 1.57 GB | 1.5 GB | no |",
	}
	if got := slices.Concat(b.measurements, b.comparisons); !slices.Equal(got, want) {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}

func TestAFailedCommandIsNoMeasurement(t *testing.T) {
	_, err := measure(t.Context(), []string{"sh", "-c", "echo wrong verdict; exit 1"})
	if err == nil || !strings.HasSuffix(err.Error(), "exit status 1\nwrong verdict\n") {
		t.Errorf("error %v", err)
	}
}
