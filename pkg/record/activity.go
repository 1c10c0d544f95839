package record

import "time"

// Request is a request to the API server, as the audit log shows it. A recording holds, in order of time,
// every resource request of the lifecycle's pods, the installer's writes, and the control plane's
// refused writes in the lifecycle's namespaces.
type Request struct {
	At          time.Time `json:"at"`
	By          Actor     `json:"by"`
	Verb        string    `json:"verb"`
	Group       string    `json:"group,omitempty"`
	Resource    string    `json:"resource"`
	Subresource string    `json:"subresource,omitempty"`
	// Namespace is empty for a request at cluster scope. That includes a request for a Namespace.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	// Selector is the label selector of a list, watch or deletecollection.
	Selector string `json:"selector,omitempty"`
	// Fields is the field selector of such a request.
	Fields string `json:"fields,omitempty"`
	// Code is the HTTP status of the response.
	Code int `json:"code"`
	// Message is the API server's reason for a refusal.
	Message string `json:"message,omitempty"`
	// Admission is set for a 403 that RBAC allowed and admission then refused.
	Admission bool `json:"admission,omitempty"`
	// Owners are the ownerReferences with blockOwnerDeletion in a refused write.
	// They are unknown for a Secret, whose bodies are never logged.
	Owners []Ref `json:"owners,omitempty"`
}

// Event is a Kubernetes Event about a recorded object.
type Event struct {
	// At and Last are when the recorder first and last saw the Event.
	At      time.Time `json:"at"`
	Last    time.Time `json:"last,omitzero"`
	Count   int       `json:"count,omitempty"`
	Object  Ref       `json:"object"`
	UID     string    `json:"uid,omitempty"`
	Warning bool      `json:"warning,omitempty"`
	Reason  string    `json:"reason"`
	Message string    `json:"message"`
}

// Mode says whether a container's own program ran.
type Mode string

// The modes. A container that ran from its own image has the empty mode.
const (
	ModeToolbox   Mode = "toolbox"   // its image was not available, so its command ran in lifecycle's toolbox image
	ModeSimulated Mode = "simulated" // nothing ran, and only its status was reported
)

// Container is one run of a container that started or failed to start. Each restart is another run.
// A container that never left the waiting state appears only in the state of its Pod.
type Container struct {
	// Pod is the UID of its pod.
	Pod  string `json:"pod"`
	Name string `json:"name"`
	// Init is set for init containers, native sidecars included.
	Init bool `json:"init,omitempty"`
	// Attempt is the number of earlier runs of the container.
	Attempt int    `json:"attempt,omitempty"`
	Image   string `json:"image"`
	Mode    Mode   `json:"mode,omitempty"`
	// Started and Finished are when the recorder first saw the start and the end in the pod's status, which is a little
	// after they happened. Finished is zero if the container never finished.
	Started  time.Time `json:"started,omitzero"`
	Finished time.Time `json:"finished,omitzero"`
	ExitCode int       `json:"exitCode,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	Message  string    `json:"message,omitempty"`
	// Log is kept for the pods of Jobs and hooks, and for any container that
	// failed. Without an audit log it is kept for every container.
	Log []Line `json:"log,omitempty"`
	// LogLost says why the log could not be read to its end.
	LogLost string `json:"logLost,omitempty"`
}

// Line is a line of a container's log.
type Line struct {
	At   time.Time `json:"at,omitzero"`
	Text string    `json:"text"`
	// Cut is set if the line is only a marker for a part of the log that was left out. It is that part's size in bytes.
	Cut int64 `json:"cut,omitempty"`
}
