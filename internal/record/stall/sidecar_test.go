package stall_test

import (
	"testing"

	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/record/stall"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestOnlyAContainerThatCannotEndIsCutOffAsASidecar(t *testing.T) {
	const cutOff = 9
	for name, test := range map[string]struct {
		container, spec string
		second          int
	}{
		"a word in the registry":    {"schema", `image: proxy.example.com/migrate:1`, never},
		"a word in the path":        {"schema", `image: example.com/proxy-cache/migrate:1`, never},
		"a word in the image":       {"schema", `image: example.com/envoy-config-loader:1`, never},
		"a word in the tag":         {"schema", `image: "migrate:sidecar-free"`, never},
		"a word in the name":        {"proxy", `image: "migrate:1"`, never},
		"a proxy's image, scripted": {"schema", `image: envoyproxy/envoy, command: [sh, -c, "sleep 15; echo done"]`, never},
		"a word in an argument":     {"schema", `command: [migrate, --note, "sleep infinity"]`, never},
		"a script with a port":      {"schema", `ports: [{containerPort: 9090}], command: [sh, -c, "sleep 15"]`, never},
		"a log that is followed":    {"schema", `command: [sh, -c, "tail -f log & migrate"]`, never},
		"a server":                  {"relay", `ports: [{containerPort: 15090}]`, cutOff},
		"a server with a probe":     {"relay", `readinessProbe: {exec: {command: [check]}}`, cutOff},
		"a proxy program":           {"relay", `command: [/cloud-sql-proxy], args: ["shop:eu:db"]`, cutOff},
		"an endless script":         {"relay", `command: [sh, -c, "trap 'exit 0' TERM; sleep infinity & wait"]`, cutOff},
		"one in the arguments":      {"relay", `args: [sleep, infinity]`, cutOff},
	} {
		t.Run(name, func(t *testing.T) {
			h := &history{t: t}
			h.add(`{apiVersion: v1, kind: Pod, metadata: {name: hook, annotations: {helm.sh/hook: pre-install}},
  spec: {containers: [{name: main}, {name: ` + test.container + `, ` + test.spec + `}]}, status: {phase: Running}}`)
			h.Containers = []record.Container{{Pod: "hook", Name: "main", Finished: at(2)}, {Pod: "hook", Name: test.container}}
			detector := stall.Detector{Party: record.PartyRelease}
			if got := h.first(func(v *observe.View) bool { return detector.FindStall(v) != nil }); got != test.second {
				t.Errorf("cut off at second %d, want %d", got, test.second)
			}
		})
	}
}
