package record

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// Search holds the variants of a chart: the values, on top of the scenario's own, that switch on more of it.
type Search struct {
	// Base is the release as it renders without a cluster, with the scenario's own values. Its Files include the templates
	// of all Variants.
	Base Release `json:"base"`
	// Variants are the renders with other values.
	Variants []Variant `json:"variants,omitempty"`
	// Switches are what the variants were combined from. Of two that bring the same object, the earlier explains it better.
	Switches []Switch `json:"switches,omitempty"`
	// Lifecycles each ran with the Settings of a variant, or with some of them. Each is a whole recording without a Policy,
	// and may have probes.
	Lifecycles []*Recording `json:"lifecycles,omitempty"`
	// MostLifecycles is the bound on the number of Lifecycles.
	MostLifecycles int `json:"mostLifecycles,omitempty"`
}

// Variant is a render of a chart with some further values, given by how it differs from Search.Base.
type Variant struct {
	Settings Settings `json:"settings"`
	// Changed are the objects that Base lacks or has in another form, and Removed those that only Base has.
	Changed []Manifest `json:"changed,omitempty"`
	Removed []Ref      `json:"removed,omitempty"`
	// Dropped and NamespacesInValues take the place of those of Base.
	Dropped            []Manifest `json:"dropped,omitempty"`
	NamespacesInValues []string   `json:"namespacesInValues,omitempty"`
	// About, if it is set, lists the only objects that the render is judged for. It then has no more Settings than they need.
	About []Ref `json:"about,omitempty"`
}

// Switch is a set of values that is enough, on its own, to add, change or remove some objects.
type Switch struct {
	Settings Settings `json:"settings"`
	// Brings are the objects that it adds or removes, or whose conduct in a lifecycle it changes. They have no bodies.
	Brings []Manifest `json:"brings,omitempty"`
}

// RenderFault is what a harness needs to know of a fault that a variant's render shows, to find the fewest values for it.
type RenderFault struct {
	// Key is equal for the same fault in any render, whatever its object is called there.
	Key     string
	Check   string
	Object  Ref
	IsError bool
}

// Setting is one value of a variant. It is never a value that the user gave.
type Setting struct {
	// Key is a key as Helm's --set takes it, and Value its value in JSON.
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value"`
	Kind  SettingKind     `json:"kind"`
	// Flag sets the value on a shell's command line, as in "--set cleanup.enabled=true".
	Flag string `json:"flag"`
	// OfDependency is set for an option of a subchart that comes from a chart repository.
	OfDependency bool `json:"ofDependency,omitempty"`
}

// SettingKind says where the value of a Setting comes from.
type SettingKind string

// The kinds of setting.
const (
	SettingChoice SettingKind = "choice"  // a switch or a mode that the chart offers
	SettingOff    SettingKind = "off"     // a switch that is turned off to remove something
	SettingMadeUp SettingKind = "made-up" // a value that a template needs, and only the user can know
	SettingFilled SettingKind = "filled"  // an example of what users put there, such as a toleration
)

// Settings are the values of a variant, or of several together.
type Settings []Setting

// String returns the flags that set all the values.
func (s Settings) String() string {
	var flags []string
	for _, setting := range s {
		flags = append(flags, setting.Flag)
	}
	return strings.Join(flags, " ")
}

// Contains reports whether s has each of the other settings.
func (s Settings) Contains(other Settings) bool {
	return !slices.ContainsFunc(other, func(wanted Setting) bool { return !s.has(wanted) })
}

func (s Settings) has(wanted Setting) bool {
	return slices.ContainsFunc(s, func(own Setting) bool { return own.Flag == wanted.Flag })
}

// With returns the settings of s, followed by the other settings that it lacks.
func (s Settings) With(other Settings) Settings {
	return slices.Concat(s, slices.DeleteFunc(slices.Clone(other), s.has))
}

// OfKind returns the settings that have one of the kinds.
func (s Settings) OfKind(kinds ...SettingKind) Settings {
	return slices.DeleteFunc(slices.Clone(s), func(setting Setting) bool { return !slices.Contains(kinds, setting.Kind) })
}

// Texts returns the strings in the values of the settings, the keys of maps included.
func (s Settings) Texts() []string {
	var texts []string
	for _, setting := range s {
		decoder := json.NewDecoder(bytes.NewReader(setting.Value))
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			if text, isString := token.(string); isString && text != "" {
				texts = append(texts, text)
			}
		}
	}
	return texts
}

// Outline lists what the chart of a release under test could render, so that a report can say how much of that was tested.
type Outline struct {
	// Release is the release's name.
	Release string `json:"release"`
	// Templates are the files that can give objects, those of subcharts included.
	Templates []string `json:"templates,omitempty"`
	// Waiting are the hooks that the scenario's own values do not render.
	Waiting []WaitingHook `json:"waiting,omitempty"`
	// Files holds the text of each waiting hook's template.
	Files map[string]string `json:"files,omitempty"`
}

// WaitingHook is a hook that renders only with other values.
type WaitingHook struct {
	// Manifest is the hook as Settings render it. If no such values are known, it has only what the template spells out.
	Manifest
	Settings Settings `json:"settings,omitempty"`
	// If Settings is empty, Condition is what the template asks for, and Obstacle says why no values were found for that.
	Condition string `json:"condition,omitempty"`
	Obstacle  string `json:"obstacle,omitempty"`
}

// Lifecycles returns the recording itself, then its probes, and then each lifecycle of its variants followed by its probes.
func (r *Recording) Lifecycles() []*Recording {
	all := append([]*Recording{r}, r.Probes...)
	if r.Search != nil {
		for _, variant := range r.Search.Lifecycles {
			all = append(append(all, variant), variant.Probes...)
		}
	}
	return all
}
