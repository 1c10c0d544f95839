// Package hack embeds the cluster configuration that sits beside it, so that
// the files a person reads are the ones that the harness uses.
package hack

import _ "embed"

// AuditPolicy is the API server's audit policy on kind and embedded.
//
//go:embed audit-policy.yaml
var AuditPolicy []byte

// KindConfig is the configuration of the kind cluster.
//
//go:embed kind-config.yaml
var KindConfig []byte
