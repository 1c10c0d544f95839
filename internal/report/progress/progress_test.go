package progress

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/text/terminal"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// fixture is a display with a clock that the test moves.
type fixture struct {
	*Display
	out   strings.Builder
	clock time.Time
}

func newFixture(screen terminal.Screen, total int) *fixture {
	f := &fixture{}
	f.Display = newDisplay(&f.out, total, func() terminal.Screen { return screen }, func() time.Time { return f.clock })
	return f
}

func (f *fixture) say(text string) { _, _ = f.Write([]byte(text)) }

var erasure = regexp.MustCompile(`\r\x1b\[(\d+)A\x1b\[J`)

// want compares what a terminal would show after all the output.
func (f *fixture) want(t *testing.T, lines ...string) {
	t.Helper()
	text := strings.NewReplacer("\x1b[?7l", "", "\x1b[?7h", "").Replace(f.out.String())
	for m := erasure.FindStringSubmatchIndex(text); m != nil; m = erasure.FindStringSubmatchIndex(text) {
		up, _ := strconv.Atoi(text[m[2]:m[3]])
		above := strings.SplitAfter(text[:m[0]], "\n")
		text = strings.Join(above[:len(above)-1-up], "") + text[m[1]:]
	}
	if got, want := strings.TrimSuffix(text, "\n"), strings.Join(lines, "\n"); got != want {
		t.Errorf("the screen shows\n%s\nand not\n%s", got, want)
	}
}

func TestPipe(t *testing.T) {
	f := newFixture(terminal.Screen{}, 2)
	f.Phase("shop", "", record.PhaseInstall)
	f.say("10%\r50%")
	f.Phase("shop\x1b[2J", record.ProbeRetry, record.PhaseUninstall)
	f.say("\r100%\n::error::x")
	f.clock = f.clock.Add(1500 * time.Millisecond)
	f.Done("shop", judge.Fail)
	f.Close()
	f.Close()
	f.want(t, "shop: install", `shop\x1b[2J: uninstall (probe retry)`, "100%", "[1/2] shop: fail after 1.5s", `:\:error::x`)
}

func TestTerminal(t *testing.T) {
	f := newFixture(terminal.Screen{Width: 30, Height: 24}, 2)
	f.Phase("shop", "", record.PhaseInstall)
	f.Phase("api", record.ProbeFailedInstall, record.PhaseInstall)
	f.clock = f.clock.Add(5 * time.Second)
	f.Phase("shop", "", record.PhaseUninstall)
	f.say("Using kind.\n10%\r50%")
	f.want(t, "Using kind.", "50%", "⠋ shop  uninstall  5s", "⠋ api   install (probe faile…")

	f.say("\r100%\n")
	f.Done("api", judge.Pass)
	f.Around(func() { f.out.WriteString("PASS  api\n") })
	f.want(t, "Using kind.", "100%", "[1/2] api: pass after 5.0s", "PASS  api", "⠋ shop  uninstall  5s")

	f.Close()
	f.say("Removed.\n")
	f.want(t, "Using kind.", "100%", "[1/2] api: pass after 5.0s", "PASS  api", "Removed.")
}

func TestLiveLinesFitTheScreen(t *testing.T) {
	f := newFixture(terminal.Screen{Width: 80, Height: 5}, 40)
	for i := range 40 {
		f.Phase(fmt.Sprint(i), "", record.PhaseSettle)
	}
	f.want(t, "⠋ 0  settle  0s", "⠋ 1  settle  0s", "  and 38 more")
}

func TestConcurrentNoticesStayWhole(t *testing.T) {
	f := newFixture(terminal.Screen{Width: 80, Height: 24}, 20)
	f.animation.Go(f.animate)
	var group sync.WaitGroup
	var want []string
	for i := range 20 {
		want = append(want, "a notice")
		group.Go(func() {
			f.Phase(fmt.Sprint(i), "", record.PhaseInstall)
			f.say("a notice\n")
		})
	}
	group.Wait()
	f.Close()
	f.want(t, want...)
}
