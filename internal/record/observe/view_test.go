package observe

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/lifecycle/lifecycle/internal/record/apirequest"
	"github.com/lifecycle/lifecycle/pkg/record"
)

var configMaps = &Resource{Kind: record.Kind{Kind: "ConfigMap", Resource: "configmaps", Namespaced: true}, Version: "v1"}

// feed tells a session what a watch and the audit log would.
type feed struct {
	*Session
	watcher *watcher
}

func newFeed(t testing.TB, scope Scope, audited bool) feed {
	t.Helper()
	o := &Observer{ctx: t.Context(), audited: audited, sessions: map[*Session]bool{}}
	s, err := o.Begin(t.Context(), scope, nil)
	if err != nil {
		t.Fatal(err)
	}
	return feed{s, &watcher{Resource: configMaps, objects: map[types.UID]*watchedObject{}}}
}

func configMap(namespace, name, value string) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetAPIVersion("v1")
	u.SetKind("ConfigMap")
	u.SetNamespace(namespace)
	u.SetName(name)
	u.SetUID(types.UID(namespace + "/" + name))
	u.SetLabels(map[string]string{"value": value})
	return u
}

func (f feed) show(u *unstructured.Unstructured, gone bool) {
	f.observer.mu.Lock()
	defer f.observer.mu.Unlock()
	how := objectChanged
	if gone {
		how = objectRemoved
	}
	f.observer.handleObject(f.watcher, u, how)
}

func (f feed) install(name string) {
	u := configMap("app", name, "")
	f.show(u, false)
	f.observer.mu.Lock()
	defer f.observer.mu.Unlock()
	f.handleRequest(&apirequest.Request{UID: u.GetUID(), SessionID: f.id, Request: record.Request{
		At: time.Now(), Verb: "create", Code: http.StatusCreated, Resource: "configmaps", Namespace: "app", Name: name,
		By: record.Actor{Party: record.PartyRelease, User: record.UserInstaller},
	}})
}

func TestAViewIsKeptUntilAChange(t *testing.T) {
	f := newFeed(t, Scope{Everything: true}, true)
	f.install("first")
	before := f.View()
	asked := time.Now()
	if again := f.View(); again.Objects[0] != before.Objects[0] || again.Now.Before(asked) {
		t.Errorf("want the same objects at a later time, got %+v", again)
	}
	f.install("second")
	if after := f.View(); len(after.Objects) != 2 || len(after.Requests) != 2 || len(before.Objects) != 1 {
		t.Errorf("the old view has %d objects and the new one %d, want 1 and 2", len(before.Objects), len(after.Objects))
	}
	f.MarkUninstall()
	if f.View().Objects[0].atUninstall == nil {
		t.Error("the view lacks the state before the uninstall")
	}
}

func TestNoWaiterGetsAStaleView(t *testing.T) {
	f := newFeed(t, Scope{Everything: true}, true)
	var waiters sync.WaitGroup
	for i := range 50 {
		waiters.Go(func() {
			f.install(fmt.Sprint(i))
			if o := f.View().ByUID(fmt.Sprint("app/", i)); o == nil || !o.FromLifecycle() {
				t.Errorf("the view lacks what was just installed: %+v", o)
			}
		})
	}
	waiters.Wait()
}

// BenchmarkView shows that a poll after no change costs the same for any size of release.
func BenchmarkView(b *testing.B) {
	for _, objects := range []int{10, 1000, 10000} {
		f := newFeed(b, Scope{Everything: true}, true)
		for i := range objects {
			f.install(fmt.Sprint(i))
		}
		f.View()
		b.Run(fmt.Sprint("unchanged/", objects), func(b *testing.B) {
			for b.Loop() {
				f.View()
			}
		})
		b.Run(fmt.Sprint("changed/", objects), func(b *testing.B) {
			for b.Loop() {
				f.show(configMap("app", "0", ""), false)
				f.View()
			}
		})
	}
}
