package shell

import (
	"strings"
	"testing"
)

func TestLifetimeOfAScript(t *testing.T) {
	for script, want := range map[string]Lifetime{
		`sleep infinity`: Endless,
		`trap 'exit 0' TERM; sleep infinity & wait`:         Endless,
		`tail -f /dev/null & wait $!`:                       Endless,
		`echo ready && exec tail -F /var/log/app`:           Endless,
		`while true; do date; sleep 5; done`:                Endless,
		`sh -c 'sleep 1d'`:                                  Endless,
		`/cloud-sql-proxy project:region:db`:                Endless,
		`sleep 15; echo migrated`:                           MayEnd,
		`echo "do not sleep infinity"; migrate`:             MayEnd,
		`migrate # and not: tail -f log`:                    MayEnd,
		`tail -f migration.log & migrate`:                   MayEnd,
		`tail -f migration.log & migrate & wait $!`:         MayEnd,
		`while :; do date; sleep 5; done & migrate`:         MayEnd,
		`tail -f log | grep -m1 done`:                       MayEnd,
		`tail --pid=7 -f /dev/null`:                         MayEnd,
		`while true; do migrate && break; done`:             MayEnd,
		`migrate || sleep infinity`:                         MayEnd,
		`if [ -n "$DEBUG" ]; then sleep infinity; fi; work`: MayEnd,
		`if then`: MayEnd,
	} {
		if got := LifetimeOf([]string{"/bin/bash", "-ec", script}); got != want {
			t.Errorf("%s: got lifetime %d, want %d", script, got, want)
		}
	}
}

func TestLifetimeOfAProgram(t *testing.T) {
	for command, want := range map[string]Lifetime{
		"sleep 3600":                Endless,
		"kubectl proxy --port 8001": Endless,
		"sleep 15":                  MayEnd,
		"timeout 60 sleep infinity": MayEnd,
		"kubectl delete pod proxy":  LifetimeUnknown,
		"/bin/configure-proxy":      LifetimeUnknown,
		"sh /scripts/run":           LifetimeUnknown,
		"":                          LifetimeUnknown,
	} {
		if got := LifetimeOf(strings.Fields(command)); got != want {
			t.Errorf("%s: got lifetime %d, want %d", command, got, want)
		}
	}
}
