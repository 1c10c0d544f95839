// Package sops replaces the values that SOPS has encrypted by made-up ones. It never decrypts anything.
package sops

import (
	"encoding/base64"
	"maps"
	"path"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/lifecycle/lifecycle/internal/model/kube"
)

// encrypted matches a value as SOPS writes it, and captures the type that it had.
var encrypted = regexp.MustCompile(`^ENC\[AES256_GCM,.*type:(\w+)\]\s*$`)

// EmptyDocument is the made-up content of a whole YAML or JSON file.
const EmptyDocument = "{}"

// Replace gives each encrypted value of an object a made-up one, and reports whether there was any. That includes the
// encrypted files from which kustomize has generated a Secret.
func Replace(u *unstructured.Unstructured) bool {
	replaced := kube.ObjectKind(u) == kube.Secret && replaceSecretData(u)
	return replaceInDocument(u.Object) || replaced
}

// replaceSecretData replaces the values under a Secret's "data", which must stay in base64.
func replaceSecretData(u *unstructured.Unstructured) (replaced bool) {
	data, _ := u.Object["data"].(map[string]any)
	for key, value := range data {
		text, _ := value.(string)
		if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
			text = string(decoded)
		}
		if madeUp, ok := replaceText(key, text); ok {
			data[key] = base64.StdEncoding.EncodeToString([]byte(madeUp))
			replaced = true
		}
	}
	if replaced { // an encrypted .env file keeps its metadata in such keys
		maps.DeleteFunc(data, func(key string, _ any) bool { return strings.HasPrefix(key, "sops_") })
	}
	return replaced
}

// replaceText returns the stand-in for one encrypted value, or for an encrypted file.
func replaceText(key, text string) (madeUp string, ok bool) {
	if encrypted.MatchString(text) {
		return MadeUp(key), true
	}
	var document map[string]any
	if !strings.Contains(text, "ENC[") || yaml.Unmarshal([]byte(text), &document) != nil || !replaceInDocument(document) {
		return "", false
	}
	if _, isBinary := document["data"].(string); isBinary && len(document) == 1 {
		return MadeUp(key), true
	}
	replaced, err := yaml.Marshal(document)
	return string(replaced), err == nil
}

// replaceInDocument replaces the values of a document that has SOPS's metadata, and removes that.
func replaceInDocument(document map[string]any) bool {
	if _, isEncrypted := document["sops"].(map[string]any); !isEncrypted {
		return false
	}
	delete(document, "sops")
	replaceValue("", document)
	return true
}

// replaceValue returns the stand-in for the value of a key. It changes mappings and lists in place.
func replaceValue(key string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		for innerKey, inner := range value {
			value[innerKey] = replaceValue(innerKey, inner)
		}
	case []any:
		for i, item := range value {
			value[i] = replaceValue(key, item)
		}
	case string:
		if match := encrypted.FindStringSubmatch(value); match != nil {
			return madeUpOfType(key, match[1])
		}
	}
	return value
}

func madeUpOfType(key, sopsType string) any {
	switch sopsType {
	case "int", "float":
		return int64(1)
	case "bool":
		return false
	}
	return MadeUp(key)
}

// byLastWord holds the made-up values for the keys whose last word says what form the value must have.
var byLastWord = map[string]string{
	"ip": "192.0.2.1", "addr": "192.0.2.1", "cidr": "192.0.2.0/24", "port": "8080",
	"domain": "made-up.example", "host": "made-up.example", "hostname": "made-up.example",
	"url": "https://made-up.example", "email": "someone@made-up.example",
}

var lastWord = regexp.MustCompile(`([A-Z]?[a-z]+|[A-Z]+)$`)

// MadeUp returns a value for a key or a variable whose real value is secret.
func MadeUp(key string) string {
	if ext := path.Ext(key); ext == ".yaml" || ext == ".yml" || ext == ".json" {
		return EmptyDocument
	}
	if value, found := byLastWord[strings.ToLower(lastWord.FindString(key))]; found {
		return value
	}
	return "not-a-secret" // recordings mask it wherever it occurs, so it is no word of a message
}
