package userfile

import (
	"regexp"
	"strings"
)

var tabIndent = regexp.MustCompile(`^[ -]*\t`)

// Slip words the usual causes of a YAML syntax error, which the parsers do not.
// lines are the file's up to the one at fault. It returns nil for other causes.
func Slip(name string, lines []string) error {
	here, line := Position{name, len(lines)}, lines[len(lines)-1]
	switch {
	case tabIndent.MatchString(line):
		return here.Errorf("this line is indented with a tab; YAML takes only spaces")
	case strings.HasPrefix(line, "```"):
		return here.Errorf("this is a Markdown fence, not YAML; remove it")
	}
	// Such a line is valid by itself, as text, and upsets only a later one.
	for i, earlier := range lines {
		if strings.Contains(earlier, ":\u00a0") || strings.HasPrefix(strings.TrimLeft(earlier, " -"), "\u00a0") {
			return Position{name, i + 1}.Errorf("this line has a no-break space, as from a web page, where YAML needs a plain one")
		}
	}
	return nil
}
