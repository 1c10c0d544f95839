package kube

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

func TestIsCustomGroup(t *testing.T) {
	want := map[string]bool{
		"apiextensions.k8s.io":      false,
		"metrics.k8s.io":            false,
		"cert-manager.io":           true,
		"gateway.networking.k8s.io": true,
		"snapshot.storage.k8s.io":   true,
	}
	// An upgrade of client-go fails this test if it brings a group that builtInGroups lacks.
	for kind := range scheme.Scheme.AllKnownTypes() {
		want[kind.Group] = false
	}
	for group, custom := range want {
		if got := IsCustomGroup(group); got != custom {
			t.Errorf("IsCustomGroup(%q) = %v", group, got)
		}
	}
}

func TestGuessResource(t *testing.T) {
	for kind, want := range map[string]string{
		"NetworkPolicy": "networkpolicies",
		"Ingress":       "ingresses",
		"Endpoints":     "endpoints",
		"Gateway":       "gateways",
		"Widget":        "widgets",
	} {
		if got := GuessResource(schema.GroupKind{Kind: kind}); got != want {
			t.Errorf("GuessResource(%s) = %s, want %s", kind, got, want)
		}
	}
}
