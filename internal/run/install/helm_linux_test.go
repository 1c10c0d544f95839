package install_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/run/install"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

func chartTarget(t *testing.T) install.Target {
	t.Helper()
	dir := t.TempDir()
	testfiles.Tree{
		"Chart.yaml":          "{apiVersion: v2, name: shop, version: 1.0.0}",
		"values.yaml":         "name: default",
		"templates/map.yaml":  configMap(`name: {{ required "give a name" .Values.name }} `),
		"templates/hook.yaml": configMap("name: hook, annotations: {helm.sh/hook: pre-delete}"),
	}.Write(t, dir)
	target := newTarget(t)
	var err error
	target.Chart, err = chart.Load(scenario.Chart{Ref: dir})
	must(t, err)
	return target
}

func wantExists(t *testing.T, target install.Target, want bool) {
	t.Helper()
	if got, err := install.IsStored(t.Context(), target); err != nil || got != want {
		t.Errorf("Exists = %v, %v; want %v", got, err, want)
	}
}

func TestSDK(t *testing.T) {
	for name, test := range map[string]struct {
		options scenario.Uninstall
		left    string
	}{
		"by default":       {left: "hook"},
		"without hooks":    {options: scenario.Uninstall{NoHooks: true, Wait: true}},
		"with its history": {options: scenario.Uninstall{KeepHistory: true}, left: "hook"},
	} {
		t.Run(name, func(t *testing.T) {
			target, sdk := chartTarget(t), install.SDK{}
			target.Uninstall, target.Values = test.options, map[string]any{"name": "given"}
			set, err := sdk.Install(t.Context(), target)
			must(t, err)
			if len(set.Docs) != 2 || set.Docs[0].GetName() != "given" || !set.Docs[1].Hook.On("pre-delete") {
				t.Errorf("Install returned %+v", set.Docs)
			}
			wantConfigMaps(t, target, "given")

			target.Values = nil
			_, err = sdk.Upgrade(t.Context(), target)
			must(t, err)
			wantConfigMaps(t, target, "default")

			must(t, sdk.Uninstall(t.Context(), target))
			wantConfigMaps(t, target, test.left)
			wantExists(t, target, test.options.KeepHistory)
			_, err = sdk.Install(t.Context(), target)
			must(t, err)
		})
	}
}

func TestSDKAfterAFailedInstall(t *testing.T) {
	for name, test := range map[string]struct {
		err    string
		stored bool
	}{
		"":           {err: "give a name"},
		"NOT_A_NAME": {err: "is invalid", stored: true},
	} {
		target := chartTarget(t)
		target.Values = map[string]any{"name": name}
		set, err := install.SDK{}.Install(t.Context(), target)
		wantError(t, err, test.err)
		if (set != nil) != test.stored {
			t.Errorf("name %q: Install returned %+v", name, set)
		}
		must(t, install.SDK{}.Uninstall(t.Context(), target))
		wantExists(t, target, false)
	}
}

// script stands in for a Helm program. The tests tagged "tools" in internal/run run real ones.
func script(t *testing.T, body string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "helm")
	must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o700))
	return path
}

func TestFindProgram(t *testing.T) {
	for body, want := range map[string]struct{ version, err string }{
		"echo v3.19.0+g3d8990f":      {version: "3.19.0"},
		"echo WARNING; echo v4.2.0":  {version: "4.2.0"},
		"echo Client: v2.17.0+ga690": {err: `not Helm 3 or 4: its version is "Client: v2.17.0+ga690"`},
		"exit 3":                     {err: "exit status 3"},
	} {
		program, err := install.FindProgram(script(t, body))
		wantError(t, err, want.err)
		if err == nil && program.Version != want.version {
			t.Errorf("%s: version %s, want %s", body, program.Version, want.version)
		}
	}
}

func TestProgramArguments(t *testing.T) {
	t.Setenv("HELM_KUBECONTEXT", "production")
	t.Setenv("HELM_DRIVER", "sql")
	for name, test := range map[string]struct {
		install   scenario.Install
		uninstall scenario.Uninstall
		want      []string
	}{
		"by default": {want: []string{
			"install shop shop-1.0.0.tgz --replace=false --values values.yaml --wait",
			"upgrade shop shop-1.0.0.tgz --reset-values --values values.yaml --wait",
			"uninstall shop",
		}},
		"with every option": {
			scenario.Install{NoWait: true, NoHooks: true},
			scenario.Uninstall{Wait: true, NoHooks: true, KeepHistory: true, Cascade: "orphan"},
			[]string{
				"install shop shop-1.0.0.tgz --replace=true --values values.yaml --no-hooks",
				"upgrade shop shop-1.0.0.tgz --reset-values --values values.yaml --no-hooks",
				"uninstall shop --wait --no-hooks --keep-history --cascade=orphan",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var calls strings.Builder
			program := &install.Program{Path: script(t, `echo "$*$HELM_KUBECONTEXT$HELM_DRIVER" >&2`), Dir: t.TempDir()}
			target := chartTarget(t)
			target.Debug = &calls
			must(t, program.Uninstall(t.Context(), target)) // no release yet, so no call
			_, err := install.SDK{}.Install(t.Context(), target)
			must(t, err)

			target.Install, target.Uninstall = test.install, test.uninstall
			_, err = program.Install(t.Context(), target)
			must(t, err)
			_, err = program.Upgrade(t.Context(), target)
			must(t, err)
			must(t, program.Uninstall(t.Context(), target))

			common := " --namespace " + target.Namespace + " --timeout 1m0s\n"
			// Debug also has the lines of the SDK, and the folders are random.
			got := regexp.MustCompile(`(?m)^helm: .*\n|/\S+/`).ReplaceAllString(calls.String(), "")
			if want := strings.Join(test.want, common) + common; got != want {
				t.Errorf("calls:\n%swant:\n%s", got, want)
			}
			if left, err := os.ReadDir(program.Dir); err != nil || len(left) > 0 {
				t.Errorf("left behind: %v, %v", left, err)
			}
		})
	}
}

func TestProgramErrors(t *testing.T) {
	target := chartTarget(t)
	for body, want := range map[string]string{
		`printf 'a warning\nError: INSTALLATION FAILED: no\n' >&2; exit 1`: "INSTALLATION FAILED: no",
		"echo panic >&2; exit 2": "PROGRAM: exit status 2: panic",
	} {
		program := &install.Program{Path: script(t, body), Dir: t.TempDir()}
		want = strings.ReplaceAll(want, "PROGRAM", program.Path)
		if _, err := program.Install(t.Context(), target); err == nil || err.Error() != want {
			t.Errorf("error %v, want %s", err, want)
		}
	}
}
