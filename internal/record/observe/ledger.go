package observe

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/lifecycle/lifecycle/internal/record/apirequest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// ledger is a file in which a session notes each object that it creates, before it sends the request.
// If the process is killed, another process can resume the session from the file and clean up.
// The file holds names and UIDs, and nothing of the objects' contents.
//
// The methods of a nil ledger do nothing.
type ledger struct {
	mu        sync.Mutex
	file      *os.File
	notedUIDs map[string]bool
	// clockSkew is what must be added to our times to get the cluster's. It may be up to a second too small.
	clockSkew time.Duration
}

// ledgerLine is one line of a ledger, in JSON. A line sets only some of the fields.
type ledgerLine struct {
	// At is when the line was written, on the cluster's clock.
	At time.Time `json:",omitzero"`

	// Scope and Baseline are on the first line. Baseline lists the objects that existed when the session began.
	Scope    *Scope      `json:",omitempty"`
	Baseline []types.UID `json:",omitempty"`

	// Sent is set for a request that may create an object, and Answered once the response to that request has come.
	Sent *objectAddress `json:"Asked,omitempty"`
	// CreatedUID is the UID of an object that the lifecycle created, and Link says how that object came from its parent.
	Answered *objectAddress `json:",omitempty"`

	// CreatedUID notes an object that the lifecycle created, and Link says how it came from its parent.
	CreatedUID string      `json:"Made,omitempty"`
	Link       record.Link `json:",omitempty"`
}

// KeepLedger makes the session note the objects that it creates in a new file. Call it before any request.
func (s *Session) KeepLedger(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	first := ledgerLine{Scope: &s.scope}
	s.observer.mu.Lock()
	for _, tracked := range s.objects {
		first.Baseline = append(first.Baseline, tracked.object.GetUID())
	}
	s.observer.mu.Unlock()
	s.ledger = &ledger{file: file, notedUIDs: map[string]bool{}}
	return s.ledger.write(first)
}

func (l *ledger) write(line ledgerLine) error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	isRepeat := line.CreatedUID != "" && line.Answered == nil && l.notedUIDs[line.CreatedUID]
	if isRepeat {
		return nil
	}
	if line.Scope == nil {
		l.notedUIDs[line.CreatedUID] = true
		line.At = time.Now().Add(l.clockSkew)
	}
	if err := json.NewEncoder(l.file).Encode(line); err != nil {
		return fmt.Errorf("noting what the run creates: %w", err)
	}
	return nil
}

func (l *ledger) close() {
	if l != nil {
		_ = l.file.Close() // nothing is buffered, and each write was checked
	}
}

// updateClockSkew compares our clock with the Date header of a response from the API server.
func (l *ledger) updateClockSkew(response *http.Response) {
	if l == nil {
		return
	}
	if now, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.clockSkew = time.Until(now)
	}
}

// noteRequest adds a line for a write that is about to be sent. The caller calls noteResponse once request holds the
// outcome.
func (l *ledger) noteRequest(r *http.Request, request *apirequest.Request) (noteResponse func(), err error) {
	if l == nil || request.Subresource != "" || r.Method == http.MethodDelete {
		return func() {}, nil
	}
	address := objectAddress{Resource: request.GroupResource(), Namespace: request.Namespace, Name: request.Name}
	if address.Resource == namespaces {
		address.Namespace = ""
	}
	if address.Name == "" && r.Body != nil {
		data, err := peekBody(&r.Body)
		if err != nil {
			return nil, err
		}
		address.Name = objectNameIn(data)
	}
	noteResponse = func() {
		line := ledgerLine{Answered: &address}
		if request.Code == http.StatusCreated {
			line.CreatedUID = string(request.UID)
		}
		_ = l.write(line) // if this fails, the line for the request is enough to find the object
	}
	return noteResponse, l.write(ledgerLine{Sent: &address})
}

// objectNameIn returns the name of an object that is encoded in JSON or protobuf, or "".
func objectNameIn(data []byte) string {
	var body apirequest.Body
	if json.Unmarshal(data, &body) == nil {
		return body.Metadata.Name
	}
	object, _, err := scheme.Codecs.UniversalDeserializer().Decode(data, nil, nil)
	if err != nil {
		return ""
	}
	metadata, err := meta.Accessor(object)
	if err != nil {
		return ""
	}
	return metadata.GetName()
}

// noteObjects adds a line for each of the lifecycle's objects in a view that has none yet. This covers the objects that
// controllers created, which a resumed session could not trace once their parents are gone.
func (l *ledger) noteObjects(v *View) {
	if l == nil {
		return
	}
	for _, o := range v.Objects {
		if o.FromLifecycle() && o.Survived() && o.Link != record.LinkNamespace {
			_ = l.write(ledgerLine{CreatedUID: o.UID, Link: o.Link}) // if the file is broken, the next request reports it
		}
	}
}
