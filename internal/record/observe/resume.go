package observe

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/lifecycle/lifecycle/pkg/record"
)

// savedSession is what a ledger says about the session that wrote it.
type savedSession struct {
	scope Scope
	// preexisting holds the UIDs of the objects that existed when the session began.
	preexisting map[types.UID]bool
	// created holds the objects that the lifecycle created, by UID.
	created map[string]record.Link
	// unanswered holds the time of each request that was sent, but whose response was not noted before the process ended.
	unanswered map[objectAddress]time.Time
}

// Resume continues the session that wrote the ledger at path. The objects that the ledger lists as created count as the
// lifecycle's, and so do the objects that controllers and pods have since created for them.
func (o *Observer) Resume(ctx context.Context, path string) (*Session, error) {
	saved, err := readLedger(path)
	if err != nil {
		return nil, err
	}
	return o.begin(ctx, saved.scope, nil, saved)
}

func readLedger(path string) (*savedSession, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	saved := &savedSession{
		preexisting: map[types.UID]bool{},
		created:     map[string]record.Link{},
		unanswered:  map[objectAddress]time.Time{},
	}
	for data := range bytes.Lines(text) {
		var line ledgerLine
		// A line that does not parse was cut short, so its request was never sent.
		if json.Unmarshal(data, &line) == nil {
			saved.apply(line)
		}
	}
	return saved, nil
}

func (s *savedSession) apply(line ledgerLine) {
	switch {
	case line.Scope != nil:
		s.scope = *line.Scope
	case line.Sent != nil:
		s.unanswered[*line.Sent] = line.At
	case line.Answered != nil:
		delete(s.unanswered, *line.Answered)
	}
	for _, uid := range line.Baseline {
		s.preexisting[uid] = true
	}
	if line.CreatedUID != "" {
		s.created[line.CreatedUID] = line.Link
	}
}

// setOrigin marks an object as the release's if the saved session created it. It does nothing if s is nil.
func (s *savedSession) setOrigin(o *Object) {
	if s == nil || o.Preexisting {
		return
	}
	link, isNoted := s.created[o.UID]
	if !isNoted && !s.createdByUnansweredRequest(o) {
		return
	}
	o.originKnown = true
	o.Party = record.PartyRelease
	if link == record.LinkController { // the cleanup must remove a PersistentVolume by deleting its PVC
		o.Link = link
	}
}

// createdByUnansweredRequest reports whether an object appeared while a request for its name was under way.
func (s *savedSession) createdByUnansweredRequest(o *Object) bool {
	sent, wasSent := s.unanswered[objectAddress{Resource: o.Resource.GroupResource(), Namespace: o.Namespace, Name: o.Name}]
	created := o.Live.GetCreationTimestamp().Time
	return wasSent && !created.Before(sent.Truncate(time.Second)) && created.Before(sent.Add(writeTimeout))
}
