package trace

import (
	"slices"
	"strconv"
	"strings"
)

// Use is a set of ways in which templates use a value.
type Use int

// The uses.
const (
	// Tested is the use as a condition.
	Tested Use = 1 << iota
	Ranged
	AsText
	AsNumber
	// AsData is the use as a whole map or list, as by toYaml.
	AsData
)

// Key is a place in the values, whether or not it holds anything. A Program has one Key for each place, and the Key gathers
// what the runs have shown about it.
type Key struct {
	// Parent is nil for a root.
	Parent *Key
	// Name is the key within the parent's map. For an item of a list it is empty.
	Name string
	// Index is the place of an item in the parent's list, or -1.
	Index int

	Use Use
	// Sample is the first value other than nil that was read here, or that stood in for it as a default.
	Sample any
	// IsChosen is for the caller to set once it puts values of its own here. Those are not taken for a Sample.
	IsChosen bool
	// Literals are the constants that the value was compared with.
	Literals []any
	// Peers are the other values that it was compared with.
	Peers []any
	// Members are the constants that were looked for in it as a list.
	Members []any

	text     string
	children map[string]*Key
	// lastRun is the number of the last run that read the key.
	lastRun int
}

func newRoot(name string) *Key { return &Key{Name: name, Index: -1} }

// At returns the key that some names select from this one.
func (k *Key) At(names ...string) *Key {
	for _, name := range names {
		k = k.child(name, -1)
	}
	return k
}

// Item returns the key of an item of this list.
func (k *Key) Item(index int) *Key { return k.child("", index) }

func (k *Key) child(name string, index int) *Key {
	id := name
	if index >= 0 {
		id = "\x00" + strconv.Itoa(index)
	}
	if known := k.children[id]; known != nil {
		return known
	}
	child := &Key{Parent: k, Name: name, Index: index}
	k.share(id, child)
	return child
}

func (k *Key) share(name string, child *Key) {
	if k.children == nil {
		k.children = map[string]*Key{}
	}
	k.children[name] = child
}

// HasFields reports whether a template has selected anything from the value.
func (k *Key) HasFields() bool { return len(k.children) > 0 }

// Root returns the root that the key lies under.
func (k *Key) Root() *Key {
	for k.Parent != nil {
		k = k.Parent
	}
	return k
}

// Steps returns the keys from below the root down to this one.
func (k *Key) Steps() (steps []*Key) {
	for ; k.Parent != nil; k = k.Parent {
		steps = append(steps, k)
	}
	slices.Reverse(steps)
	return steps
}

// Within reports whether the key is another one or lies below it.
func (k *Key) Within(other *Key) bool {
	for k != nil && k != other {
		k = k.Parent
	}
	return k != nil
}

// String returns the way from the root, such as "jobs[0].name".
func (k *Key) String() string {
	if k.text != "" || k.Parent == nil {
		return k.text
	}
	if k.Index >= 0 {
		k.text = k.Parent.String() + "[" + strconv.Itoa(k.Index) + "]"
	} else {
		k.text = strings.TrimPrefix(k.Parent.String()+"."+k.Name, ".")
	}
	return k.text
}

const (
	// mostReasons bounds the keys that one result is said to depend on.
	mostReasons = 64
	// mostOrigins bounds the keys that one value is said to stand at.
	mostOrigins = 6
	// mostHints bounds each list of values that a key was compared with.
	mostHints = 16
)

// join returns the keys of a and then the others of b, up to a limit. It changes neither list.
func join(a, b []*Key, limit int) []*Key {
	if len(a) == 0 && len(b) <= limit {
		return b
	}
	a = slices.Clip(a)
	for _, key := range b {
		if len(a) < limit && !slices.Contains(a, key) {
			a = append(a, key)
		}
	}
	return a
}

func addHint(hints *[]any, hint any) {
	switch hint.(type) {
	case string, bool, int, int64, float64:
		if len(*hints) < mostHints && !slices.Contains(*hints, hint) {
			*hints = append(*hints, hint)
		}
	}
}
