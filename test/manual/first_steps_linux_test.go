package manual

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/cli"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

// step is a command of a "console" block, with the output that the page shows for it.
type step struct {
	command string
	shown   []string
}

var consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")

func stepsIn(page string) []step {
	var steps []step
	for _, block := range consoleBlock.FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(block[1]) {
			line = strings.TrimSpace(line)
			command, isCommand := strings.CutPrefix(line, "$ lifecycle ")
			switch {
			case isCommand:
				steps = append(steps, step{command: command})
			case line != "" && line != "…":
				last := &steps[len(steps)-1]
				last.shown = append(last.shown, line)
			}
		}
	}
	return steps
}

// varying matches what differs between two runs: times, versions, counts of repeats, and where lines are wrapped.
var varying = regexp.MustCompile(`\+?\d+\.\d+(s|\.\d+)?|\(\d+ times\)|\s+`)

func steadyPart(text string) string { return varying.ReplaceAllString(text, "") }

func TestTheFirstStepsGiveWhatThePageShows(t *testing.T) {
	steps := stepsIn(testfiles.Read(t, "../../docs/first-steps.md"))
	if len(steps) == 0 {
		t.Fatal("the page has no commands")
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../../docs/examples")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	t.Setenv("LIFECYCLE_CLUSTER", "embedded")
	for _, name := range []string{"GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "LIFECYCLE_OUTPUT", "CLICOLOR_FORCE"} {
		t.Setenv(name, "")
	}
	status := 0
	for _, s := range steps {
		var out, messages strings.Builder
		status = cli.Run(t.Context(), cli.Streams{Out: &out, Err: &messages}, strings.Fields(s.command))
		for _, line := range s.shown {
			if !strings.Contains(steadyPart(messages.String()+out.String()), steadyPart(line)) {
				t.Fatalf("lifecycle %s does not print %q:\n%s%s", s.command, line, &messages, &out)
			}
		}
	}
	if status != 0 {
		t.Errorf("the last command exits %d, so the nightly job is not green", status)
	}
}
