package proxy

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/lifecycle/lifecycle/internal/model/kube"
)

// watches are the installer's open watches on Jobs and Pods.
type watches struct{ open sync.Map } // *tapped → nothing

// tapped is a watch's stream, into which further events can be put.
type tapped struct {
	*io.PipeReader
	upstream io.Closer
	writer   *io.PipeWriter
	resource string
	scope    string
}

func (t *tapped) Close() error {
	_ = t.PipeReader.Close() // never fails
	return t.upstream.Close()
}

// send writes an event in one piece; a pipe keeps concurrent writes apart.
func (t *tapped) send(event []byte) error {
	_, err := t.writer.Write(append(event, '\n'))
	return err
}

func (w *watches) tap(response *http.Response) error {
	info, err := Describe(response.Request)
	if err != nil {
		return err
	}
	isJSON := strings.HasPrefix(response.Header.Get("Content-Type"), "application/json")
	if info.Verb != "watch" || info.Resource != "jobs" && info.Resource != "pods" || !isJSON || response.StatusCode != http.StatusOK {
		return nil
	}
	reader, writer := io.Pipe()
	t := &tapped{PipeReader: reader, upstream: response.Body, writer: writer, resource: info.Resource, scope: info.Namespace}
	events := json.NewDecoder(response.Body)
	response.Body = t
	w.open.Store(t, nil)
	go func() {
		defer w.open.Delete(t)
		var err error
		for err == nil {
			var event json.RawMessage
			if err = events.Decode(&event); err == nil {
				err = t.send(event)
			}
		}
		writer.CloseWithError(err)
	}()
	return nil
}

// Fail tells the installer, and nobody else, that the hook it is watching has
// failed. Helm then does just what it does when its timeout ends, delete
// policies included, while the hook lives on in the cluster.
func (p *Proxy) Fail(hook *unstructured.Unstructured, reason string) {
	var failed runtime.Object
	resource := "pods"
	if kube.ObjectKind(hook) == kube.Job {
		job := kube.As[batchv1.Job](hook)
		job.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobFailed, Status: corev1.ConditionTrue, Reason: reason, Message: reason}}
		failed, resource = job, "jobs"
	} else {
		pod := kube.As[corev1.Pod](hook)
		pod.Status.Phase = corev1.PodFailed
		failed = pod
	}
	event, err := json.Marshal(metav1.WatchEvent{Type: string(watch.Modified), Object: runtime.RawExtension{Object: failed}})
	if err != nil {
		return
	}
	for key := range p.watches.open.Range {
		if t := key.(*tapped); t.resource == resource && (t.scope == "" || t.scope == hook.GetNamespace()) {
			_ = t.send(event) // the watch may have just ended
		}
	}
}
