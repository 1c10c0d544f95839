package diagnose

import (
	"regexp"
	"strings"
)

// webhookError matches the API server's words for a webhook that refused a request or could not be called.
var webhookError = regexp.MustCompile(`failed calling (admission )?webhook|admission webhook "|conversion webhook for`)

// BlamesWebhook reports whether an error comes from a webhook. Such an error is the chart's fault, even if it also reads
// like a failure of the API server.
func BlamesWebhook(text string) bool { return webhookError.MatchString(text) }

// apiServerFailure matches the answers with which an API server says that it could not handle a
// request, whatever the request was. Admission plugins word such failures as "forbidden".
var apiServerFailure = regexp.MustCompile(strings.Join([]string{
	`(is forbidden|Internal error occurred): context (deadline exceeded|canceled)`,
	`not yet ready to handle request`,
	`caches not synchronized`,
	`resource quota evaluation timed out`,
	`etcdserver: `,
	`(is forbidden|Internal error occurred|Error from server[^:]*): rpc error: code = (Unavailable|DeadlineExceeded)`,
	`storage is \(re\)initializing`,
	`apiserver is shutting down`,
	`Too many requests`,
	`the server has received too many requests`,
	`the server was unable to return a response in the time allotted`,
	`Timeout: request did not complete within`,
	`http: Handler timeout`,
}, "|"))

// IsAPIServerFailure reports whether an error message from the API server means that the server itself is overloaded or
// unavailable, and not that the request was wrong.
func IsAPIServerFailure(answer string) bool {
	objectTooLarge := strings.Contains(answer, "request is too large")
	return apiServerFailure.MatchString(answer) && !objectTooLarge && !BlamesWebhook(answer)
}
