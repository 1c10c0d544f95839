package download

import (
	"errors"
	"os"
	"regexp"
	"strconv"
)

// OfflineVariable names the environment variable that forbids all downloads. The switch is kept in the environment so that it
// also holds for the child processes that build kustomizations and run the embedded cluster.
const OfflineVariable = "LIFECYCLE_OFFLINE"

// ErrOffline is the error of a download that Offline forbids.
var ErrOffline error = UnavailableError{errors.New(offlineMessage)}

// offlineMessage begins like a dialer's error, since some callers get only the text and must recognise an outage in it.
const offlineMessage = "network is unreachable with --offline"

// Offline reports whether downloads are forbidden.
func Offline() bool {
	offline, _ := strconv.ParseBool(os.Getenv(OfflineVariable)) // the flag reports a bad value
	return offline
}

// SetOffline forbids or allows downloads, for this process and its children.
func SetOffline(offline bool) error { return os.Setenv(OfflineVariable, strconv.FormatBool(offline)) }

// ChildEnvironment returns the environment for a program that may download, such as git, Helm or helmfile. If downloads are
// forbidden, git may read only files, and all HTTP goes to a proxy on a port that cannot exist.
func ChildEnvironment() []string {
	environment := os.Environ()
	if !Offline() {
		return environment
	}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		environment = append(environment, name+"=http://127.0.0.1:99999")
	}
	return append(environment, "NO_PROXY=", "no_proxy=", "GIT_ALLOW_PROTOCOL=file")
}

// refusal matches what programs say about the proxy and the protocols of ChildEnvironment.
var refusal = regexp.MustCompile(`99999: invalid port|transport '\w+' not allowed`)

// WasRefused reports whether a program's error says that ChildEnvironment stopped a download.
func WasRefused(message string) bool { return Offline() && refusal.MatchString(message) }
