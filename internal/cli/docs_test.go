package cli

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/lifecycle/lifecycle/internal/sys/testfiles"
)

var update = flag.Bool("update", false, "rewrite the generated files")

// The reference is the commands' own help, below a part that is written by hand.
func TestReferenceIsCurrent(t *testing.T) {
	const (
		path   = "../../docs/cli.md"
		marker = "<!-- The rest is generated: go test ./internal/cli -run TestReference -update -->\n"
	)
	head, _, _ := strings.Cut(testfiles.Read(t, path), marker)
	text := head + marker
	for _, command := range newRootCommand(Streams{}).Commands() {
		help := lifecycle(t, 0, command.Name()+" --help").out
		text += fmt.Sprintf("\n## %s\n\n```text\n%s```\n", command.CommandPath(), help)
	}
	testfiles.CheckGenerated(t, path, text, *update)
}
