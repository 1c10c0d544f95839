package record

import "encoding/json"

// Sample says that the harness created a custom resource, as a user would, to see what the release's operator does with it.
type Sample struct {
	// From is the file or the annotation of Chart.yaml that it was taken from, or FromSchema.
	From string `json:"from"`
	// Body is the object as it was created, without its namespace.
	Body json.RawMessage `json:"body"`
	// NotReady is set if its status said that it was not ready, once the operator had dealt with it.
	NotReady bool `json:"notReady,omitempty"`
}

// FromSchema is the Sample.From of an object that was made up from the schema of its CRD.
const FromSchema = "schema"

// GapNoSample is the kind of gap for a custom kind whose teardown no sample tested.
const GapNoSample GapKind = "no-sample"
