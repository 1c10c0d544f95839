package redact

import (
	"index/suffixarray"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// vocabulary holds words that are never masked on their own: those that the checks read in logs,
// errors and scripts, and the names of well-known accounts and programs.
var vocabulary = strings.Fields(`
	true false null none default error errors fatal panic warn warning info debug trace level severity message
	http https json text yaml forbidden kubectl create update patch delete list watch apply wait helm keep hook hooks
	enabled disabled required optional failed failure success succeeded found missing exists already cannot could
	unable invalid denied refused unauthorized timeout timed waiting ready running pending deleted created unknown
	connect connection request response resource resources server client command condition context deadline exceeded
	namespace cluster release install uninstall upgrade metadata name kind type spec status label labels selector
	service account role node file directory data config local system user users group host port path version value
	secret secrets password token login auth test retry sleep echo exit then else done while until bash curl
	admin administrator root guest postgres postgresql mysql mariadb redis mongodb rabbitmq elastic minio
	violates exceeded quota immutable ownership annotations webhook calling affinity taint tolerate nodes available
	executable image pull serviceaccount permission permissions attempting grant held bound volume
	from with that this when been does have into only`)

// publicWords are the words that a recording shows anyway. Masking one would hide nothing, and would garble findings.
type publicWords struct {
	// names are those of objects, kinds and images. No part of one is masked.
	names wordSet
	// ordinary are keys, labels, user names and the like. They keep a value from being masked only if it looks like words,
	// since a random password that ends up in a label is still a secret.
	ordinary wordSet
}

func newPublicWords() *publicWords {
	p := &publicWords{names: wordSet{}, ordinary: wordSet{}}
	for _, word := range vocabulary {
		p.addNames(word, strings.ToUpper(word), strings.ToUpper(word[:1])+word[1:])
	}
	return p
}

func (p *publicWords) count() int { return len(p.names) + len(p.ordinary) }

func (p *publicWords) addNames(names ...string) {
	for _, name := range names {
		p.names[name] = true
	}
}

func (p *publicWords) addOrdinary(words ...string) {
	for _, word := range words {
		p.ordinary[word] = true
	}
}

var (
	imageReference = regexp.MustCompile(`^[a-z0-9][\w.:/-]*(@sha256:[[:xdigit:]]+)?$`)
	identifier     = regexp.MustCompile(`^[\w./:-]+$`)
	// kubectlCommand matches a call of kubectl up to its first quote or assignment, after which data may follow.
	kubectlCommand = regexp.MustCompile(`\bkubectl(?: +(?:-l|--selector)[ =]\S+| +-{0,2}[\w$][\w$./,-]*)+`)
	// templateToken matches a string in a template action, or else a function, a field, a variable or a named template.
	templateToken = regexp.MustCompile(`(?:include|template|define) "[^"]*"|"(?:[^"\\]|\\.)*"|[A-Za-z_][\w.]*`)
)

// addField adds a value that is not secret to the public words, if its field names or selects something.
func (p *publicWords) addField(f field, value string) {
	switch {
	case f.name == "image" && imageReference.MatchString(value):
		p.addNames(value)
	case (f.name == "name" || f.name == "secretName" || f.class == referenceName) && objectName.MatchString(value):
		p.addNames(value)
	case f.name == "key" && f.class == referenceName && !looksLikeKey(value): // as in configMapKeyRef
		p.addNames(value)
	case strings.Contains(f.name, "helm.sh/") || strings.Contains(f.name, "argoproj.io/"): // such as a hook's delete policies
		p.addOrdinary(value)
	case !identifier.MatchString(value):
	case f.inLabels, f.class == settingName, f.class == referenceName,
		strings.HasSuffix(f.name, ".key"), f.name == "key":
		p.addOrdinary(value)
	}
}

// addKubectlArguments adds the kinds, names and selectors that a script gives to kubectl.
func (p *publicWords) addKubectlArguments(script string) {
	if strings.Contains(script, "kubectl ") {
		p.addOrdinary(kubectlCommand.FindAllString(script, -1)...)
	}
}

// addTemplateIdentifiers adds the functions, fields and variables of a template, which must still parse once it is masked.
func (p *publicWords) addTemplateIdentifiers(template string) {
	for _, action := range templateActions(template) {
		for _, token := range templateToken.FindAllString(action.Text, -1) {
			if token[0] != '"' {
				p.addOrdinary(token)
			}
		}
	}
}

// publicIndex looks values up in the public words.
type publicIndex struct{ names, ordinary *suffixarray.Index }

func (p *publicWords) index() publicIndex {
	indexOf := func(words wordSet) *suffixarray.Index {
		return suffixarray.New([]byte(strings.Join(slices.Collect(maps.Keys(words)), "\n")))
	}
	return publicIndex{names: indexOf(p.names), ordinary: indexOf(p.ordinary)}
}

// contains reports whether masking a value would change a public word.
func (p publicIndex) contains(value string) bool {
	if strings.Contains(value, "\n") {
		return false
	}
	return wouldMatchIn(p.names, value) || wouldMatchIn(p.ordinary, value) && looksOrdinary(value)
}

func wouldMatchIn(words *suffixarray.Index, value string) bool {
	text := words.Bytes()
	return slices.ContainsFunc(words.Lookup([]byte(value), -1), func(start int) bool {
		before := string(text[max(0, start-1):start])
		after := string(text[start+len(value) : min(len(text), start+len(value)+1)])
		return len(value) >= distinctiveLength || !isAlphanumeric(before, 0) && !isAlphanumeric(after, 0)
	})
}
