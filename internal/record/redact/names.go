package redact

import (
	"slices"
	"strings"
	"unicode"
)

// nameClass is what the name of a field, a variable or a flag says about its value.
type nameClass int

const (
	// neutralName says nothing, as "answer" does.
	neutralName nameClass = iota
	// settingName holds a setting or names something, as "port" and "secretName" do.
	settingName
	// referenceName holds the name of a Secret or of a key in one, as "existingSecret" and "passwordKey" do.
	referenceName
	// suspectName holds a secret if the value looks random, as "key" and "PASSWORD_OF_ADMIN" do.
	suspectName
	// ambiguousName holds either a secret or the name of a Secret or of its key, as "secret" and "secretKey" do.
	ambiguousName
	// passwordName holds a secret, however plain the value looks.
	passwordName
)

// wordSet is a set of words.
type wordSet map[string]bool

func setOf(words string) wordSet {
	set := wordSet{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	// passwordEndings end a word that means a password, also where words are run together as in "requirepass".
	passwordEndings = strings.Fields("password passwd passphrase passcode pass pwd pw token salt")
	passwordWords   = setOf("pin sig signature pepper psk")
	// notPasswords have one of the endings by chance.
	notPasswords = setOf("bypass compass surpass basalt askpass")
	// proxyKinds come before "pass" in the directives of nginx.
	proxyKinds = setOf("proxy fastcgi uwsgi scgi grpc memcached")

	// keyKinds come before "key" in the name of a secret key.
	keyKinds = setOf(`api app application access private encryption signing shared license licence master account client
		auth session cookie hmac jwt fernet admin root routing service integration unseal recovery`)
	// secretKinds come before "secret" in the name of a secret value, as opposed to the name of a Secret.
	secretKinds = setOf(`client jwt app application api shared session cookie hmac signing oauth oidc consumer encryption
		key access csrf master nextauth totp`)
	// referenceKinds come before "secret" in the name of a reference to a Secret.
	referenceKinds = setOf("pull tls ssl cert certificate ca credential password token config external from target source")
	// keyContents come before "key" or "secretKey" in the name of a key of a Secret.
	keyContents = setOf("password token user username key ref url uri host public topology selector label")

	suspectWords = setOf("key auth authorization license licence cookie seed webhook dsn bearer hmac")
	// encodingWords may follow the word that counts, as in "passwordBase64".
	encodingWords = setOf("b base value plain plaintext raw hex string encoded")
	settingWords  = setOf(`name namespace ref file filename path dir directory location mount kind group resource image repository
		registry tag version class type mode method provider driver engine backend scheme protocol format encoding algorithm
		host hostname domain server address addr endpoint port region zone bucket database db dbname schema user username
		role account level length size count limit max min replica timeout interval period ttl duration lifetime expiry
		second minute retry connection policy enabled sslmode charset timezone locale cpu memory storage finalizer
		selector label checksum`)
)

// nameHints are parts of every name that may hold a secret. A text without any needs no search for such names.
var nameHints = strings.Fields(`pass pw token salt pin sig pepper psk secret cred key
	auth licen cookie seed webhook dsn bearer hmac`)

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// classifyName returns the class of a name. Its last word counts most, since that is where English puts the noun.
func classifyName(name string) nameClass {
	words := wordsOf(name)
	for len(words) > 1 && encodingWords[words[len(words)-1]] {
		words = words[:len(words)-1]
	}
	if len(words) == 0 {
		return neutralName
	}
	last := words[len(words)-1]
	switch {
	case settingWords[last] || words[0] == "checksum":
		return settingName
	case slices.Contains(words, "existing") && (last == "secret" || last == "key"):
		return referenceName
	case isPasswordWord(last):
		if last == "pass" && proxyKinds[fromEnd(words, 2)] {
			return settingName
		}
		return passwordName
	case strings.HasSuffix(last, "secret"):
		return classifySecretName(qualifiers(words, "secret"))
	case strings.HasSuffix(last, "key"):
		return classifyKeyName(qualifiers(words, "key"), name == strings.ToUpper(name))
	case strings.HasSuffix(last, "credential") || last == "cred":
		return ambiguousName
	case suspectWords[last] || slices.ContainsFunc(words, mentionsSecret):
		return suspectName
	}
	return neutralName
}

// classifySecretName classifies a name that ends in "secret" by the words before that.
func classifySecretName(before []string) nameClass {
	switch kind := fromEnd(before, 1); {
	case secretKinds[kind]:
		return passwordName
	case referenceKinds[kind]:
		return referenceName
	}
	return ambiguousName
}

// classifyKeyName classifies a name that ends in "key" by the words before that.
func classifyKeyName(before []string, isEnvironmentVariable bool) nameClass {
	kind := fromEnd(before, 1)
	switch {
	case keyKinds[kind]:
		return passwordName
	case keyContents[kind], kind == "secret" && keyContents[fromEnd(before, 2)]:
		return referenceName
	case kind == "secret" && isEnvironmentVariable:
		return passwordName
	case kind == "secret":
		return ambiguousName
	}
	return suspectName
}

func isPasswordWord(word string) bool {
	hasEnding := slices.ContainsFunc(passwordEndings, func(ending string) bool { return strings.HasSuffix(word, ending) })
	return passwordWords[word] || hasEnding && !notPasswords[word]
}

func mentionsSecret(word string) bool {
	return slices.Contains([]string{"secret", "credential", "password", "token", "auth"}, word)
}

// qualifiers returns the words before a noun that ends the last word: "api" for both "apiKey" and "apikey".
func qualifiers(words []string, noun string) []string {
	before := slices.Clone(words[:len(words)-1])
	if joined := strings.TrimSuffix(words[len(words)-1], noun); joined != "" {
		before = append(before, joined)
	}
	return before
}

// fromEnd returns the nth word from the end, counting from 1, or "".
func fromEnd(words []string, n int) string {
	if n > len(words) {
		return ""
	}
	return words[len(words)-n]
}

// wordsOf splits a name in any of the usual cases into lower-case words in the singular. Digits are dropped.
func wordsOf(name string) []string {
	var words []string
	start := 0
	endWord := func(end int) {
		if end > start {
			words = append(words, singular(strings.ToLower(name[start:end])))
		}
	}
	previous := ' '
	for i, r := range name {
		switch {
		case r > unicode.MaxASCII || !unicode.IsLetter(r):
			endWord(i)
			start = min(len(name), i+len(string(r)))
		case unicode.IsUpper(r) && unicode.IsLower(previous):
			endWord(i)
			start = i
		}
		previous = r
	}
	endWord(len(name))
	return words
}

func singular(word string) string {
	if len(word) <= 3 || strings.HasSuffix(word, "ss") {
		return word
	}
	return strings.TrimSuffix(word, "s")
}
