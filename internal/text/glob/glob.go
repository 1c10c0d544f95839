// Package glob matches the patterns that users write for scenario names, images, sources and objects.
package glob

import (
	"path"
	"strings"
)

var (
	// path.Match stops "*" at a slash, so slashes are hidden from it.
	hideSlashes      = strings.NewReplacer("/", "\x00")
	escapeAllButStar = strings.NewReplacer(`\`, `\\`, "?", `\?`, "[", `\[`)
)

// Match reports whether the whole text matches the pattern. A "*" matches any characters, slashes included.
// "?" and "[a-z]" work as in a shell. They also match themselves, since URLs and IPv6 addresses contain them.
func Match(pattern, text string) bool {
	return match(pattern, text) || match(escapeAllButStar.Replace(pattern), text)
}

func match(pattern, text string) bool {
	matched, err := path.Match(hideSlashes.Replace(pattern), hideSlashes.Replace(text))
	return err == nil && matched
}
