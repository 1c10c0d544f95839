// Package session is one lifecycle's access to its cluster: what the recorder sees, the harness's own
// clients, the log of its phases and gaps, and the waits that all steps share.
package session

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/record/observe"
	"github.com/lifecycle/lifecycle/internal/run/guard"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// The actors that the harness makes requests as, besides each release's installer.
var (
	AsHarness = record.Actor{Party: record.PartyHarness, User: record.UserHarness}
	AsUser    = record.Actor{Party: record.PartyUser, User: record.UserInstaller}
)

// Session is one lifecycle's access to its cluster.
type Session struct {
	*observe.Session
	Cluster  cluster.Cluster
	Observer *observe.Observer
	// Typed and Dynamic make their requests as the harness.
	Typed   kubernetes.Interface
	Dynamic dynamic.Interface
	// Guard decides what may be done to the cluster.
	Guard *guard.Guard
	Log   *Log
	// Timeout is the user's limit on each wait of the installer.
	Timeout time.Duration

	// installBegan is when the first install under test began, or zero.
	installBegan time.Time
	// diskFull is set once a container's log and the node both say that the disk is full.
	diskFull atomic.Bool

	mu   sync.Mutex
	undo []func()
}

// New wraps a session that the observer has begun or resumed. If New fails, it ends that session.
func New(c cluster.Cluster, observer *observe.Observer, begun *observe.Session, log *Log) (*Session, error) {
	config := begun.Config(AsHarness)
	typed, typedErr := kubernetes.NewForConfig(config)
	client, dynamicErr := dynamic.NewForConfig(config)
	if err := cmp.Or(typedErr, dynamicErr); err != nil {
		begun.End()
		return nil, err
	}
	return &Session{
		Session:  begun,
		Cluster:  c,
		Observer: observer,
		Typed:    typed,
		Dynamic:  client,
		Guard:    &guard.Guard{Cluster: c, Observer: observer, Session: begun, Client: client, RecordGap: log.AddGap},
		Log:      log,
	}, nil
}

// AtEnd registers a function for Undo to call.
func (s *Session) AtEnd(undo func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.undo = append(s.undo, undo)
}

// Undo calls the functions given to AtEnd. It is called once the lifecycle has been recorded.
func (s *Session) Undo() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, undo := range s.undo {
		undo()
	}
}

// BeginInstall saves the state of all objects before the first install of a release under test. Later calls do nothing.
func (s *Session) BeginInstall(ctx context.Context) error {
	if !s.installBegan.IsZero() {
		return nil
	}
	if err := s.Sync(ctx); err != nil {
		return err
	}
	s.MarkInstall()
	s.installBegan = time.Now()
	return nil
}

// CheckAuditLog makes the run inconclusive if the audit log lacks the creation of an object. Such an object
// would count as the cluster's own, and not be judged. The log has no sequence numbers that would show a hole.
func (s *Session) CheckAuditLog(ctx context.Context) {
	// A watch can show an object a moment before the API server logs its request.
	const lag = 5 * time.Second
	if s.installBegan.IsZero() || !s.Observer.Audited() {
		return
	}
	var missing []*observe.Object
	until := time.Now()
	s.Await(ctx, lag, func(view *observe.View) bool {
		missing = view.Unaudited(s.installBegan, until)
		return len(missing) == 0
	})
	if len(missing) > 0 {
		s.Log.ClusterFailure(observe.RefIfSingle(missing),
			"the audit log has a gap: it does not say who created %s", observe.Names(missing))
	}
}

// ReadLogs reads the containers' logs so far. If one says that the disk is full, ReadLogs asks the node at once,
// because deleting the pod may free the space.
func (s *Session) ReadLogs(ctx context.Context) error {
	err := s.DrainLogs(ctx)
	if !s.diskFull.Load() && s.LoggedNoSpace() && s.Cluster.DiskFull(ctx) {
		s.diskFull.Store(true)
	}
	return err
}

// DiskWasFull reports whether ReadLogs has found the node's disk full.
func (s *Session) DiskWasFull() bool { return s.diskFull.Load() }
