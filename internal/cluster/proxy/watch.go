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
type watches struct{ open sync.Map } // a set of *watchStream

// watchStream is the response body of a watch, into which the proxy can put events of its own.
type watchStream struct {
	*io.PipeReader
	upstream io.Closer
	writer   *io.PipeWriter
	resource string
	// namespace is "" for a watch of all namespaces.
	namespace string
}

func (stream *watchStream) Close() error {
	_ = stream.PipeReader.Close() // never fails
	return stream.upstream.Close()
}

// send writes an event in one piece. The pipe keeps concurrent writes from mixing.
func (stream *watchStream) send(event []byte) error {
	_, err := stream.writer.Write(append(event, '\n'))
	return err
}

// register replaces the body of a response with a watchStream, if the response belongs to a watch on Jobs or Pods.
func (w *watches) register(response *http.Response) error {
	info, err := ParseRequest(response.Request)
	if err != nil {
		return err
	}
	isJSON := strings.HasPrefix(response.Header.Get("Content-Type"), "application/json")
	watchesHooks := info.Verb == "watch" && (info.Resource == "jobs" || info.Resource == "pods")
	if !watchesHooks || !isJSON || response.StatusCode != http.StatusOK {
		return nil
	}
	reader, writer := io.Pipe()
	stream := &watchStream{
		PipeReader: reader,
		upstream:   response.Body,
		writer:     writer,
		resource:   info.Resource,
		namespace:  info.Namespace,
	}
	events := json.NewDecoder(response.Body)
	response.Body = stream
	w.open.Store(stream, nil)
	go func() {
		defer w.open.Delete(stream)
		var err error
		for err == nil {
			var event json.RawMessage
			if err = events.Decode(&event); err == nil {
				err = stream.send(event)
			}
		}
		writer.CloseWithError(err)
	}()
	return nil
}

// Fail injects an event into the installer's open watches which says that a hook's Job or Pod has failed. The object in
// the cluster is not changed, and keeps running. Helm then does exactly what it does after a timeout, which includes
// applying the hook's delete policies.
func (p *Proxy) Fail(hook *unstructured.Unstructured, reason string) {
	var failed runtime.Object
	resource := "pods"
	if kube.ObjectKind(hook) == kube.Job {
		job := kube.As[batchv1.Job](hook)
		condition := batchv1.JobCondition{Type: batchv1.JobFailed, Status: corev1.ConditionTrue, Reason: reason, Message: reason}
		job.Status.Conditions = []batchv1.JobCondition{condition}
		failed = job
		resource = "jobs"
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
		stream := key.(*watchStream)
		if stream.resource == resource && (stream.namespace == "" || stream.namespace == hook.GetNamespace()) {
			_ = stream.send(event) // the watch may have just ended
		}
	}
}
