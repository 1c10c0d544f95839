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

// maxInjections limits how often the CA is added to the same bundle of the same webhook. An operator that keeps restoring its
// own bundle would otherwise rewrite the webhook configuration for ever.
const maxInjections = 10

// caBundleInjector appends the cluster's CA to the caBundle of each fail-closed admission webhook, so that the API
// server trusts stubHandler, which answers for the webhook. The chart's own bundle is often a placeholder, or belongs to
// a key that only the chart's server has.
//
// It changes the object as the API server writes it to etcd. A controller would come too late for the next request, and
// its write would show in the audit log and in managedFields.
type caBundleInjector struct {
	// caPEM is the cluster's CA certificate.
	caPEM []byte

	mu sync.Mutex
	// injections counts how often each bundle has been written to each webhook.
	injections map[injectionKey]int
}

// injectionKey identifies one caBundle of one webhook.
type injectionKey struct {
	configuration types.UID
	webhook       string
	bundle        [sha256.Size]byte
}

// intercept is a gRPC interceptor for etcd. It passes each webhook configuration that is being stored through inject.
func (in *caBundleInjector) intercept(
	ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler,
) (any, error) {
	if txn, ok := request.(*etcdserverpb.TxnRequest); ok {
		for _, op := range txn.Success {
			if put := op.GetRequestPut(); isWebhookConfigurationKey(put.GetKey()) {
				put.Value = in.inject(put.Value)
			}
		}
	}
	return next(ctx, request)
}

func isWebhookConfigurationKey(etcdKey []byte) bool {
	return bytes.HasPrefix(etcdKey, []byte("/registry/validatingwebhookconfigurations/")) ||
		bytes.HasPrefix(etcdKey, []byte("/registry/mutatingwebhookconfigurations/"))
}

// inject returns a stored webhook configuration with the CA added. If it cannot decode or encode the object, it returns
// it unchanged, so that the write still succeeds.
func (in *caBundleInjector) inject(stored []byte) []byte {
	codec := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)
	object, kind, err := codec.Decode(stored, nil, nil)
	if err != nil {
		return stored
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	changed := false
	for _, w := range failClosedWebhooks(object) {
		// Without a bundle, the API server trusts the cluster's CA already.
		bundle := w.client.CABundle
		if len(bundle) == 0 || bytes.Contains(bundle, in.caPEM) {
			continue
		}
		key := injectionKey{w.configuration, w.name, sha256.Sum256(bundle)}
		in.injections[key]++
		if in.injections[key] <= maxInjections {
			w.client.CABundle = slices.Concat(bundle, []byte("\n"), in.caPEM)
			changed = true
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

// webhook holds the fields that validating and mutating admission webhooks have in common.
type webhook struct {
	configuration types.UID
	name          string
	client        *admissionv1.WebhookClientConfig
}

// failClosedWebhooks returns the webhooks of a configuration that have the failurePolicy Fail, which is the default.
// Their client fields point into the configuration.
func failClosedWebhooks(configuration runtime.Object) []webhook {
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
