package observe

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// A ledger is a file in which a session notes what it makes, before it does. If
// its process is killed, another can resume the session from that and clean up.
// It holds names and UIDs, and nothing of the objects' contents.
type ledger struct {
	mu    sync.Mutex
	file  *os.File
	noted map[string]bool
	// skew is what must be added to our times to get the cluster's, less up to a second.
	skew time.Duration
}

// note is a line of a ledger. It has one of four sorts.
type note struct {
	// At is on the cluster's clock.
	At time.Time `json:",omitzero"`

	// The first says how the session began.
	Scope    *Scope      `json:",omitempty"`
	Baseline []types.UID `json:",omitempty"`

	// Asked is a request that may create an object, and Answered its end.
	Asked, Answered *address `json:",omitempty"`

	// Made is the UID of an object of the lifecycle.
	Made string      `json:",omitempty"`
	Link record.Link `json:",omitempty"`
}

type address struct {
	Resource        schema.GroupResource
	Namespace, Name string
}

// KeepLedger has the session note in a new file what it makes. It must come before any request.
func (s *Session) KeepLedger(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	first := note{Scope: &s.scope}
	s.observer.mu.Lock()
	for _, t := range s.tracks {
		first.Baseline = append(first.Baseline, t.object.GetUID())
	}
	s.observer.mu.Unlock()
	s.ledger = &ledger{file: file, noted: map[string]bool{}}
	return s.ledger.write(first)
}

// write does nothing without a ledger, as do the other methods.
func (l *ledger) write(n note) error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if n.Made != "" && n.Answered == nil && l.noted[n.Made] {
		return nil
	}
	if n.Scope == nil {
		l.noted[n.Made], n.At = true, time.Now().Add(l.skew)
	}
	if err := json.NewEncoder(l.file).Encode(n); err != nil {
		return fmt.Errorf("noting what the run creates: %w", err)
	}
	return nil
}

func (l *ledger) close() {
	if l != nil {
		_ = l.file.Close() // each line was written by itself
	}
}

func (l *ledger) setClock(response *http.Response) {
	if now, err := http.ParseTime(response.Header.Get("Date")); l != nil && err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.skew = time.Until(now)
	}
}

// ask notes a write that is about to be sent, and returns the function that notes its answer.
func (l *ledger) ask(r *http.Request, e *entry) (answered func(), err error) {
	if l == nil || e.Subresource != "" || r.Method == http.MethodDelete {
		return func() {}, nil
	}
	to := address{e.resource(), e.Namespace, e.Name}
	if to.Resource == namespaces {
		to.Namespace = ""
	}
	if to.Name == "" && r.Body != nil {
		data, err := io.ReadAll(r.Body)
		if _ = r.Body.Close(); err != nil {
			return nil, err
		}
		r.Body, to.Name = io.NopCloser(bytes.NewReader(data)), nameIn(data)
	}
	return func() {
		n := note{Answered: &to}
		if e.Code == http.StatusCreated {
			n.Made = string(e.uid)
		}
		_ = l.write(n) // the request's own note stands for it then
	}, l.write(note{Asked: &to})
}

// nameIn returns the name of an object in JSON or protobuf, or "".
func nameIn(data []byte) string {
	var object body
	if json.Unmarshal(data, &object) == nil {
		return object.Metadata.Name
	}
	if typed, _, err := scheme.Codecs.UniversalDeserializer().Decode(data, nil, nil); err == nil {
		if metadata, err := meta.Accessor(typed); err == nil {
			return metadata.GetName()
		}
	}
	return ""
}

// follow notes what controllers made for the lifecycle, since its parent may be gone when the session is resumed.
func (l *ledger) follow(v *View) {
	if l == nil {
		return
	}
	for _, o := range v.Objects {
		if o.FromLifecycle() && o.Survived() && o.Link != record.LinkNamespace {
			_ = l.write(note{Made: o.UID, Link: o.Link}) // the next request fails for it
		}
	}
}

// past is what a ledger tells.
type past struct {
	scope    Scope
	baseline map[types.UID]bool
	made     map[string]record.Link
	// unanswered says when each request was sent that the process did not live to see the end of.
	unanswered map[address]time.Time
	last       time.Time
}

func readLedger(path string) (*past, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	p := &past{baseline: map[types.UID]bool{}, made: map[string]record.Link{}, unanswered: map[address]time.Time{}}
	for line := range bytes.Lines(text) {
		var n note
		if json.Unmarshal(line, &n) != nil {
			continue // it was cut short, and so never acted on
		}
		switch p.last = n.At; {
		case n.Scope != nil:
			p.scope = *n.Scope
		case n.Asked != nil:
			p.unanswered[*n.Asked] = n.At
		case n.Answered != nil:
			delete(p.unanswered, *n.Answered)
		}
		for _, uid := range n.Baseline {
			p.baseline[uid] = true
		}
		if n.Made != "" {
			p.made[n.Made] = n.Link
		}
	}
	return p, nil
}

// Resume takes up the session of a ledger. What that made is the lifecycle's, with all that has come of it since.
// Last is when the session was last known to be alive, on the cluster's clock.
func (o *Observer) Resume(ctx context.Context, path string) (s *Session, last time.Time, err error) {
	p, err := readLedger(path)
	if err != nil {
		return nil, last, err
	}
	s, err = o.begin(ctx, p.scope, nil, p)
	return s, p.last, err
}

// claim starts an object's chain of origin if the ledger knows it. It does nothing without one.
func (p *past) claim(o *Object) {
	if p == nil || o.Baseline {
		return
	}
	link, made := p.made[o.UID]
	if asked, open := p.unanswered[address{o.Resource.GroupResource(), o.Namespace, o.Name}]; open && !made {
		created := o.Live.GetCreationTimestamp().Time
		made = !created.Before(asked.Truncate(time.Second)) && created.Before(asked.Add(writeTimeout))
	}
	if made {
		o.traced, o.Party = true, record.PartyRelease
		if link == record.LinkController { // a volume must go by way of its claim
			o.Link = link
		}
	}
}
