//go:build tools

package run

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/run/install"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestToolHelmPrograms(t *testing.T) {
	paths := filepath.SplitList(os.Getenv("LIFECYCLE_TEST_HELMS"))
	if len(paths) == 0 {
		t.Fatal("LIFECYCLE_TEST_HELMS names no Helm program; run make test-tools")
	}
	for _, path := range paths {
		program, err := install.FindProgram(path)
		must(t, err)
		t.Run(program.Version, func(t *testing.T) {
			h := shared(t)
			h.helm.Program = program
			t.Cleanup(func() { h.helm.Program = nil })

			r := run(t, h, "helms/slow-hook")
			if r.Environment.Helm != program.Version {
				t.Errorf("recorded Helm %s", r.Environment.Helm)
			}
			expectMention(t, []string{string(object(t, r, "ConfigMap/numbers").State)}, `"big":"10000000"`)
			// From 3.19 on, Helm removes the earlier hooks when it gives up on one.
			warned := slices.ContainsFunc(expect(t, r, judge.Pass).Findings, func(f judge.Finding) bool {
				return f.Check == "hook-serviceaccount" && f.Severity == judge.Warning
			})
			if want := !strings.HasPrefix(program.Version, "3.18."); warned != want {
				t.Errorf("a warning of hook-serviceaccount: %t, want %t", warned, want)
			}

			expect(t, run(t, h, "standins/nobody-defines"), judge.Pass)

			r = run(t, h, "waits/no-account")
			if p := r.Phase(record.PhaseUninstall); p.Stop == nil || object(t, r, "Job/hook").Survived() {
				t.Errorf("Helm did not take the hopeless hook for failed: %+v", p)
			}
		})
	}
}
