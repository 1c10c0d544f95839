package download

import (
	"errors"
	"os"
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
