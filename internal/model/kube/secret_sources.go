package kube

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The custom kinds for whose objects an add-on of the cluster makes a Secret.
var (
	Certificate    = schema.GroupKind{Group: "cert-manager.io", Kind: "Certificate"}
	ExternalSecret = schema.GroupKind{Group: "external-secrets.io", Kind: "ExternalSecret"}
	SealedSecret   = schema.GroupKind{Group: "bitnami.com", Kind: "SealedSecret"}
)

// SecretMadeBy returns the name of the Secret that a Certificate, an ExternalSecret or a SealedSecret has its operator write
// in the same namespace. It returns false for any other object.
func SecretMadeBy(u *unstructured.Unstructured) (name string, ok bool) {
	switch ObjectKind(u) {
	case Certificate:
		name = Field(u, "spec", "secretName")
	case ExternalSecret:
		if Field(u, "spec", "target", "creationPolicy") != "None" {
			name = cmp.Or(Field(u, "spec", "target", "name"), u.GetName())
		}
	case SealedSecret:
		name = u.GetName()
	}
	return name, name != ""
}

// SecretKeysOf returns the sorted keys that an ExternalSecret or a SealedSecret names for its Secret. For a Certificate, they
// are those of the keystores that it asks for.
func SecretKeysOf(u *unstructured.Unstructured) []string {
	keys := slices.Concat(
		keysAt(u, "spec", "target", "template", "data"),
		keysAt(u, "spec", "encryptedData"),
		keysAt(u, "spec", "template", "data"),
	)
	for format, extension := range map[string]string{"jks": ".jks", "pkcs12": ".p12"} {
		if create, _, _ := unstructured.NestedBool(u.Object, "spec", "keystores", format, "create"); create {
			keys = append(keys, "keystore"+extension, "truststore"+extension)
		}
	}
	if keepsFetchedKeys(u) {
		for _, entry := range As[externalSecret](u).Spec.Data {
			keys = append(keys, entry.SecretKey)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// HasUnnamedSecretKeys reports whether an ExternalSecret's Secret also gets keys that only the external store knows.
func HasUnnamedSecretKeys(u *unstructured.Unstructured) bool {
	dataFrom, _, _ := unstructured.NestedSlice(u.Object, "spec", "dataFrom")
	templateFrom, _, _ := unstructured.NestedSlice(u.Object, "spec", "target", "template", "templateFrom")
	return len(templateFrom) > 0 || len(dataFrom) > 0 && keepsFetchedKeys(u)
}

type externalSecret struct {
	Spec struct {
		Data []struct {
			SecretKey string `json:"secretKey"`
		} `json:"data"`
	} `json:"spec"`
}

// keepsFetchedKeys reports whether an ExternalSecret's template, if it has one, leaves the fetched keys in its Secret.
func keepsFetchedKeys(u *unstructured.Unstructured) bool {
	merges := Field(u, "spec", "target", "template", "mergePolicy") == "Merge"
	return merges || len(keysAt(u, "spec", "target", "template", "data")) == 0
}

func keysAt(u *unstructured.Unstructured, path ...string) []string {
	mapping, _, _ := unstructured.NestedMap(u.Object, path...)
	return slices.Collect(maps.Keys(mapping))
}
