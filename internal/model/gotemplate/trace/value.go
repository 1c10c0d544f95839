package trace

import (
	"maps"
	"reflect"
	"slices"
	"text/template"
	"unsafe"
)

// provenance says where a value came from.
type provenance struct {
	// origins are the keys at which the value stands. There are several after a merge or a default.
	origins []*Key
	// reasons are further keys that decided what it is.
	reasons []*Key
}

// keys returns all keys that the value depends on. It can only change if one of them does.
func (p provenance) keys() []*Key { return join(p.origins, p.reasons, mostReasons) }

func (p provenance) plus(other provenance) provenance {
	return provenance{join(p.origins, other.origins, mostOrigins), join(p.reasons, other.reasons, mostReasons)}
}

// value is the result of an expression.
type value struct {
	data any
	provenance
	// missing is set for a key that a map lacks, until a pipeline has passed it on. Go's templates refuse to select from it.
	missing bool
}

func (v value) because(keys []*Key) value {
	v.reasons = join(v.reasons, keys, mostReasons)
	return v
}

func (v value) isTrue() bool {
	truth, _ := template.IsTrue(v.data) // it is false for what has no truth
	return truth
}

func (v value) mark(use Use) {
	for _, key := range v.origins {
		key.Use |= use
	}
}

// derived returns a value that was computed from others.
func derived(data any, from ...value) value {
	return value{data: data, provenance: provenance{reasons: keysOf(from)}}
}

func keysOf(values []value) (keys []*Key) {
	for _, v := range values {
		keys = join(join(keys, v.origins, mostReasons), v.reasons, mostReasons)
	}
	return keys
}

// mapNotes holds the provenance of a map and of its entries. The functions of templates pass on bare maps, so it is kept aside.
type mapNotes struct {
	whole   provenance
	entries map[string]provenance
}

func identity(table map[string]any) unsafe.Pointer { return reflect.ValueOf(table).UnsafePointer() }

func (m *machine) notesOf(table map[string]any) *mapNotes {
	notes := m.notes[identity(table)]
	if notes == nil {
		notes = &mapNotes{}
		m.notes[identity(table)] = notes
	}
	return notes
}

func (m *machine) noteEntry(table map[string]any, name string, from provenance) {
	notes := m.notesOf(table)
	if notes.entries == nil {
		notes.entries = map[string]provenance{}
	}
	notes.entries[name] = from
}

// remember notes where a map, or each map in a list, stands in the values, before a function hands it on.
func (m *machine) remember(v value) {
	if len(v.origins) == 0 {
		return
	}
	switch data := v.data.(type) {
	case map[string]any:
		notes := m.notesOf(data)
		notes.whole.origins = join(notes.whole.origins, v.origins, mostOrigins)
	case []any:
		for i, item := range data {
			if _, isMap := item.(map[string]any); isMap {
				m.remember(itemOf(v, i, item))
			}
		}
	}
}

// inherit gives a map the notes of another, from which its entries come.
func (m *machine) inherit(to map[string]any, from value) {
	notes := m.notesOf(to)
	notes.whole = notes.whole.plus(from.provenance)
	table, _ := from.data.(map[string]any)
	theirs := m.notes[identity(table)]
	if theirs == nil || theirs == notes {
		return
	}
	notes.whole = notes.whole.plus(theirs.whole)
	for name, entry := range theirs.entries {
		m.noteEntry(to, name, notes.entries[name].plus(entry))
	}
}

// entryOf selects an entry from a map, or from nil.
func (m *machine) entryOf(parent value, name string) value {
	table, _ := parent.data.(map[string]any)
	from := parent.provenance
	var own provenance
	if notes := m.notes[identity(table)]; notes != nil && table != nil {
		from = from.plus(notes.whole)
		own = notes.entries[name]
	}
	entry := value{data: table[name], provenance: provenance{reasons: from.reasons}}
	for _, origin := range from.origins {
		key := origin.At(name)
		if key.Sample == nil && !key.IsChosen {
			key.Sample = entry.data
		}
		entry.origins = append(entry.origins, key)
	}
	entry.provenance = own.plus(entry.provenance)
	return entry
}

func itemOf(list value, index int, data any) value {
	item := value{data: data, provenance: provenance{reasons: list.reasons}}
	for _, origin := range list.origins {
		item.origins = append(item.origins, origin.Item(index))
	}
	return item
}

// read records that a run depends on a value.
func (m *machine) read(v value) value {
	for _, key := range v.origins {
		if key.lastRun != m.number {
			key.lastRun = m.number
			m.reads = append(m.reads, key)
		}
	}
	return v
}

// element is one turn of a range.
type element struct{ key, value value }

// elementsOf returns what a range goes through.
func (m *machine) elementsOf(collection value) (elements []element) {
	if table, isTable := collection.data.(map[string]any); isTable {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			elements = append(elements, element{value{data: name}, m.entryOf(collection, name)})
		}
		return elements
	}
	data := reflect.ValueOf(collection.data)
	switch {
	case !data.IsValid():
	case data.Kind() == reflect.Slice, data.Kind() == reflect.Array:
		for i := range data.Len() {
			elements = append(elements, element{value{data: i}, itemOf(collection, i, data.Index(i).Interface())})
		}
	case data.Kind() == reflect.Map:
		names := data.MapKeys()
		slices.SortFunc(names, func(a, b reflect.Value) int { return compareText(a.Interface(), b.Interface()) })
		for _, name := range names {
			elements = append(elements, element{value{data: name.Interface()}, derived(data.MapIndex(name).Interface(), collection)})
		}
	case data.CanInt():
		for i := range int(min(data.Int(), mostSteps)) {
			elements = append(elements, element{value{data: i}, derived(i, collection)})
		}
	default:
		m.fail(collection.keys(), "range can't iterate over %v", collection.data)
	}
	return elements
}

// savedMap is a map with what it held before a run changed it.
type savedMap struct{ table, content map[string]any }

// save is called before a map is changed.
func (m *machine) save(table map[string]any) {
	if _, isSaved := m.saved[identity(table)]; !isSaved && table != nil {
		m.saved[identity(table)] = savedMap{table, maps.Clone(table)}
	}
}

// saveForMerge saves each map that a merge may change.
func (m *machine) saveForMerge(to, from map[string]any) {
	m.save(to)
	for name, entry := range from {
		source, isMap := entry.(map[string]any)
		if target, isMapToo := to[name].(map[string]any); isMap && isMapToo && identity(source) != identity(target) {
			m.saveForMerge(target, source)
		}
	}
}

func (m *machine) restore() {
	for _, saved := range m.saved {
		clear(saved.table)
		maps.Copy(saved.table, saved.content)
	}
}

// copyOf returns a deep copy whose maps have the notes of their originals.
func (m *machine) copyOf(data any, depth int) any {
	m.step()
	if depth > mostDepth {
		m.fail(nil, "a map contains itself")
	}
	switch data := data.(type) {
	case map[string]any:
		copied := make(map[string]any, len(data))
		for name, entry := range data {
			copied[name] = m.copyOf(entry, depth+1)
		}
		if m.notes[identity(data)] != nil {
			m.inherit(copied, value{data: data})
		}
		return copied
	case []any:
		copied := make([]any, len(data))
		for i, item := range data {
			copied[i] = m.copyOf(item, depth+1)
		}
		return copied
	}
	return data
}
