package repository

import (
	"context"
	"regexp"
	"strings"
)

// Remotes returns the addresses of the remotes of the repository that contains dir. Outside a repository there are none.
func Remotes(dir string) []string {
	listing, _ := git(context.Background(), dir, "config", "--get-regexp", `^remote\..*\.url$`) // it fails if none matches
	var addresses []string
	for line := range strings.Lines(listing) {
		_, address, _ := strings.Cut(strings.TrimSpace(line), " ")
		addresses = append(addresses, address)
	}
	return addresses
}

// gitAddress captures the host and the path of an address, which may have the form user@host:path.
var gitAddress = regexp.MustCompile(`^(?:[a-z+]+://)?(?:[^@/]*@)?([^:/]*)(?::\d+/|[:/])/?(.*?)(?:\.git)?/*$`)

// IsSameAddress reports whether two git addresses name one repository, whatever their protocols, ports and logins.
func IsSameAddress(a, b string) bool {
	return gitAddress.ReplaceAllString(strings.ToLower(a), "$1/$2") == gitAddress.ReplaceAllString(strings.ToLower(b), "$1/$2")
}
