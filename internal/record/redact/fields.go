package redact

import (
	"encoding/base64"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// source is the kind of data that a field is part of. It decides how readily a value counts as secret.
type source int

const (
	fromObject source = iota
	fromValues
	// fromSecret is the data of a Secret, with all that is nested in it.
	fromSecret
)

// level says how secret a value is, and so where it is masked. Each level masks wherever the one before it does, and more.
type level int

const (
	notSecret level = iota
	// secretInOutput is masked in logs and messages. It is a word or a number from a Secret that may be only a setting.
	secretInOutput
	// secret is masked everywhere, unless it is a public word: one that also names something, such as an image or a user.
	secret
	// password is also masked where a field's name or the surrounding text shows it to be a password, even if it is a public
	// word or very short.
	password
)

// field describes where a value stands in an object, in a release's values or in a file within them.
type field struct {
	// name is the key of the field, or what stands for it: the "value" of an environment variable has the variable's name.
	name   string
	class  nameClass
	source source
	// inLabels is set for labels and selectors, where the chart chooses the keys freely.
	inLabels bool
}

var (
	// valueKeys are keys such as "value" that say nothing themselves. The sibling "name", or else the parent, names their
	// value.
	valueKeys = setOf("value default plain plaintext literal")
	// bareNouns are keys that need their parent's name to be understood, as in "api: {key: ...}".
	bareNouns = setOf("key secret")
	labelKeys = setOf("labels matchLabels selector nodeSelector podLabels commonLabels matchExpressions tolerations hard")
	// secretLocators are keys whose presence shows that a sibling "secretKey" is the name of a key in a Secret.
	secretLocators = strings.Fields("secretName secretRef remoteRef existingSecret")
)

func namedField(name string, from source) field {
	return field{name: name, class: classifyName(name), source: from}
}

// child returns the field for one key of a map that is the value of f.
func (f field) child(fields map[string]any, key string) field {
	child := namedField(f.childName(fields, key), f.source)
	child.inLabels = f.inLabels || labelKeys[key]
	// The classes are in the order of how strongly a name suggests a secret.
	switch {
	case f.mapsToKeys() && child.class > referenceName:
		child.class = referenceName
	case child.class == ambiguousName && strings.HasSuffix(key, "Key") && locatesSecret(fields):
		child.class = referenceName
	case child.class == neutralName && f.class > suspectName:
		child.class = suspectName // for example "alice" in "passwords: {alice: ...}"
	}
	return child
}

func (f field) childName(fields map[string]any, key string) string {
	name, hasName := fields["name"].(string)
	if !hasName {
		name, _ = fields["key"].(string)
	}
	switch {
	case valueKeys[key] && name != "":
		return name
	case valueKeys[key]:
		return f.name
	case bareNouns[key] && !hasName:
		return f.name + "." + key
	}
	return key
}

// mapsToKeys reports whether the field's children name the keys of a Secret, as those of "existingSecret" do.
func (f field) mapsToKeys() bool {
	return strings.HasPrefix(f.name, "existingSecret") || f.name == "secretKeys" || f.name == "keyMapping" ||
		strings.HasSuffix(f.name, "Ref")
}

func locatesSecret(fields map[string]any) bool {
	return slices.ContainsFunc(secretLocators, func(key string) bool { return fields[key] != nil && fields[key] != "" })
}

// levelOf says how secret a value is by the name of its field.
func (f field) levelOf(value string) level {
	if f.class < referenceName || cannotBeSecret(value) {
		return notSecret
	}
	if f.class == referenceName && !strings.HasSuffix(strings.ToLower(f.name), "secret") {
		return notSecret
	}
	switch {
	case f.inLabels, f.class == referenceName:
		return secretIf(looksRandom(value) && !objectName.MatchString(value))
	case f.class == suspectName:
		return secretIf(looksRandom(value))
	case f.class == ambiguousName:
		return secretIf(!f.mayNameSecret(value))
	case shortNumber.MatchString(value) && strings.HasSuffix(strings.ToLower(f.name), "tokens"):
		return notSecret // a count
	}
	return password
}

// mayNameSecret reports whether the value of an ambiguous field is more likely a name than a secret.
func (f field) mayNameSecret(value string) bool {
	if shortNumber.MatchString(value) {
		return true
	}
	if strings.HasSuffix(strings.ToLower(f.name), "key") || f.source == fromSecret || !looksLikeName(value) {
		return false
	}
	if slices.ContainsFunc(wordsOf(value), func(word string) bool { return secretNameWords[word] }) {
		return true
	}
	// By custom, "adminSecret" names a Secret, and ADMIN_SECRET holds a secret.
	// A plain "secret" names one in objects and scripts, and may well hold one in values.
	return strings.HasSuffix(f.name, "Secret") || f.source == fromObject && !strings.HasSuffix(f.name, "_SECRET")
}

// secretNameWords are common in the names of Secrets.
var secretNameWords = setOf("secret credential cred cert certificate tls ca auth login config token")

func secretIf(condition bool) level {
	if condition {
		return secret
	}
	return notSecret
}

// isSecretObject reports whether a map is a Secret. It may be nested, as it is in values that list extra objects.
func isSecretObject(fields map[string]any) bool { return fields["kind"] == "Secret" }

// Values returns a Secret's data and stringData, decoded.
func Values(secret *unstructured.Unstructured) map[string]string {
	values := map[string]string{}
	for _, section := range []string{"data", "stringData"} {
		data, _ := secret.Object[section].(map[string]any)
		for key, value := range data {
			text, _ := scalarText(value)
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && section == "data" {
				text = string(decoded)
			}
			values[key] = text
		}
	}
	return values
}
