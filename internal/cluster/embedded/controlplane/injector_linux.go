package controlplane

import (
	"bytes"
	"context"
	"crypto/sha256"
	"slices"
	"sync"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
)

// mostInjections ends the contest with an operator that keeps putting its own bundle back.
const mostInjections = 10

// injector adds the cluster's authority to the caBundle of each webhook that
// fails closed, so that the API server trusts the stand-in. A chart's bundle is
// often a placeholder, or belongs to a key that only its server has.
//
// It works on the way into etcd. A controller would come too late for the next
// request, and its write would show in the audit log and in managedFields.
type injector struct {
	authority []byte

	mu    sync.Mutex
	count map[injection]int
}

type injection struct {
	configuration types.UID
	webhook       string
	bundle        [sha256.Size]byte
}

func (in *injector) intercept(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
	if txn, ok := request.(*etcdserverpb.TxnRequest); ok {
		for _, op := range txn.Success {
			put := op.GetRequestPut()
			if bytes.HasPrefix(put.GetKey(), []byte("/registry/validatingwebhookconfigurations/")) ||
				bytes.HasPrefix(put.GetKey(), []byte("/registry/mutatingwebhookconfigurations/")) {
				put.Value = in.inject(put.Value)
			}
		}
	}
	return next(ctx, request)
}

// inject leaves alone what it cannot read, which is better stored than lost.
func (in *injector) inject(stored []byte) []byte {
	codec := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)
	object, kind, err := codec.Decode(stored, nil, nil)
	if err != nil {
		return stored
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	changed := false
	for _, w := range failClosed(object) {
		// Without a bundle, the API server trusts the cluster's authority already.
		bundle := w.client.CABundle
		if len(bundle) == 0 || bytes.Contains(bundle, in.authority) {
			continue
		}
		key := injection{w.configuration, w.name, sha256.Sum256(bundle)}
		if in.count[key]++; in.count[key] <= mostInjections {
			w.client.CABundle, changed = slices.Concat(bundle, []byte("\n"), in.authority), true
		}
	}
	if !changed {
		return stored
	}
	object.GetObjectKind().SetGroupVersionKind(*kind)
	injected, err := runtime.Encode(codec, object)
	if err != nil {
		return stored
	}
	return injected
}

// webhook is what the two kinds of admission webhook have in common.
type webhook struct {
	configuration types.UID
	name          string
	client        *admissionv1.WebhookClientConfig
}

// failClosed returns the webhooks of a configuration whose failure refuses a request.
func failClosed(configuration runtime.Object) []webhook {
	var all []webhook
	add := func(policy *admissionv1.FailurePolicyType, w webhook) {
		if policy == nil || *policy == admissionv1.Fail {
			all = append(all, w)
		}
	}
	switch c := configuration.(type) {
	case *admissionv1.ValidatingWebhookConfiguration:
		for i, w := range c.Webhooks {
			add(w.FailurePolicy, webhook{c.UID, w.Name, &c.Webhooks[i].ClientConfig})
		}
	case *admissionv1.MutatingWebhookConfiguration:
		for i, w := range c.Webhooks {
			add(w.FailurePolicy, webhook{c.UID, w.Name, &c.Webhooks[i].ClientConfig})
		}
	}
	return all
}
