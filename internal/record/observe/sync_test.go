package observe

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubefake "k8s.io/client-go/kubernetes/fake"
	metadatafake "k8s.io/client-go/metadata/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/lifecycle/lifecycle/internal/record/apirequest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// newLaggingFeed returns a session whose audit log has shown a write that its watch has not shown yet.
// A real API server's watch cannot be held back on demand.
func newLaggingFeed(t *testing.T) (f feed, catchUp func()) {
	f = newFeed(t, Scope{Everything: true}, true)
	o := f.observer
	watch := &stream{tried: true, lastResourceVersion: "1"}
	f.watcher.requestedVersion = "v1"
	f.watcher.streams = map[string]*stream{"": watch}
	o.watchers = map[schema.GroupResource]*watcher{configMaps.GroupResource(): f.watcher}
	o.markers = map[string]time.Time{}

	typed := kubefake.NewClientset()
	typed.PrependReactor("get", "configmaps", func(action clienttesting.Action) (bool, runtime.Object, error) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.markers[action.(clienttesting.GetAction).GetName()] = time.Now()
		return false, nil, nil
	})
	scheme := metadatafake.NewTestScheme()
	if err := metav1.AddMetaToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	o.typed = typed
	o.metadata = metadatafake.NewSimpleMetadataClient(scheme, &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "app", Name: "late", UID: "app/late", ResourceVersion: "2"},
	})
	f.audit(record.Request{Verb: "create", Code: http.StatusCreated, Resource: "configmaps", Namespace: "app", Name: "late"})

	return f, func() {
		o.mu.Lock()
		watch.lastResourceVersion = "2"
		o.mu.Unlock()
		f.show(configMap("app", "late", ""), false)
	}
}

func (f feed) audit(request record.Request) {
	f.observer.mu.Lock()
	defer f.observer.mu.Unlock()
	f.handleRequest(&apirequest.Request{Request: request})
}

func TestEachOfTwoSyncsWaitsForTheWatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, catchUp := newLaggingFeed(t)
		results := make(chan error, 2)
		for call := range 2 {
			go func() { results <- f.Sync(t.Context()) }()
			synctest.Wait()
			if len(results) > 0 {
				t.Errorf("call %d returned before the watch had caught up", call+1)
			}
		}
		catchUp()
		if err := errors.Join(<-results, <-results); err != nil {
			t.Fatal(err)
		}
	})
}

func TestASyncAfterAFailedOneStillWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, _ := newLaggingFeed(t)
		for call := range 2 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			if err := f.Sync(ctx); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("call %d: got %v, want it to wait until its deadline", call+1, err)
			}
			cancel()
		}
	})
}
