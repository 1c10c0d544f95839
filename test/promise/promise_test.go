package promise

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/cli"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

func promised(t *testing.T) []string {
	return strings.Split(strings.TrimSpace(testfiles.Read(t, "promised.txt")), "\n")
}

func TestAllThatIsPromisedIsThere(t *testing.T) {
	offered := slices.Concat(goAPI(t), commandLine(t))
	for _, check := range catalog.Checks {
		offered = append(offered, "check "+check.Name)
		for _, code := range check.Codes {
			offered = append(offered, "code "+check.Name+" "+code)
		}
	}
	for _, gap := range catalog.Gaps {
		offered = append(offered, "gap "+string(gap.Kind))
	}
	for _, name := range scenariofile.ProbeNames() {
		offered = append(offered, "probe "+name)
	}
	for _, line := range promised(t) {
		if !slices.Contains(offered, line) {
			t.Errorf("promised, and now gone or changed: %s", line)
		}
	}
}

// A program must be able to name each type that a promised function or field gives it.
func TestPromisedNamesUseOnlyPromisedTypes(t *testing.T) {
	ownType := regexp.MustCompile(`\b(assert|e2e|harness|record|scenario)\.[A-Z]\w*`)
	list := testfiles.Read(t, "promised.txt")
	for _, line := range promised(t) {
		_, signature, _ := strings.Cut(strings.TrimPrefix(line, "go "), " ")
		for _, name := range ownType.FindAllString(signature, -1) {
			if !strings.Contains(list, "\ngo "+name+" type ") {
				t.Errorf("%s is not promised, but this needs it: %s", name, line)
			}
		}
	}
}

var (
	commandInHelp = regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`)
	flagInHelp    = regexp.MustCompile(`(?m)^  +(?:(-\w), )?(--[\w-]+)`)
)

// commandLine lists the commands and their flags, from the program's help.
func commandLine(t *testing.T) (lines []string) {
	help := func(args ...string) string {
		var out strings.Builder
		if status := cli.Run(t.Context(), cli.Streams{Out: &out, Err: &out}, append(args, "--help")); status != 0 {
			t.Fatalf("%s --help: exit status %d", args, status)
		}
		return out.String()
	}
	for _, command := range commandInHelp.FindAllStringSubmatch(help(), -1) {
		lines = append(lines, "command "+command[1])
		for _, names := range flagInHelp.FindAllStringSubmatch(help(command[1]), -1) {
			for _, name := range slices.DeleteFunc(names[1:], func(name string) bool { return name == "" }) {
				lines = append(lines, "command "+command[1]+" "+name)
			}
		}
	}
	return lines
}
