package trace

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
	"github.com/gobwas/glob"
	"sigs.k8s.io/yaml"
)

// functions returns the functions of Go's templates, of Sprig and of Helm, apart from those that the machine evaluates itself.
var functions = sync.OnceValue(func() map[string]reflect.Value {
	all := sprig.TxtFuncMap()
	delete(all, "env")
	delete(all, "expandenv")
	maps.Copy(all, builtins)
	maps.Copy(all, encoders)
	maps.Copy(all, constants())
	values := make(map[string]reflect.Value, len(all))
	for name, function := range all {
		values[name] = reflect.ValueOf(function)
	}
	return values
})

// builtins are the functions of text/template, which does not export them.
var builtins = template.FuncMap{
	"not":   func(v any) bool { return !value{data: v}.isTrue() },
	"len":   func(v any) int { return reflect.ValueOf(v).Len() },
	"print": fmt.Sprint, "printf": fmt.Sprintf, "println": fmt.Sprintln,
	"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	"eq": func(a any, others ...any) bool {
		return slices.ContainsFunc(others, func(b any) bool { return equal(a, b) })
	},
	"ne": func(a, b any) bool { return !equal(a, b) },
	"lt": func(a, b any) bool { return order(a, b) < 0 },
	"le": func(a, b any) bool { return order(a, b) <= 0 },
	"gt": func(a, b any) bool { return order(a, b) > 0 },
	"ge": func(a, b any) bool { return order(a, b) >= 0 },
}

func equal(a, b any) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	if reflect.TypeOf(a) == reflect.TypeOf(b) {
		return a == b
	}
	return order(a, b) == 0
}

// order compares two numbers of one sort, or two texts. invoke turns its panic into a failure.
func order(a, b any) int {
	x, y := reflect.ValueOf(a), reflect.ValueOf(b)
	switch {
	case x.CanInt() && y.CanInt():
		return cmp.Compare(x.Int(), y.Int())
	case x.CanFloat() && y.CanFloat():
		return cmp.Compare(x.Float(), y.Float())
	case x.CanUint() && y.CanInt():
		return cmp.Compare(int64(x.Uint()), y.Int())
	case x.Kind() == reflect.String && y.Kind() == reflect.String:
		return cmp.Compare(x.String(), y.String())
	}
	panic(errors.New("incompatible types for comparison"))
}

// encoders are Helm's functions for YAML, JSON and TOML. Like Helm's, they never fail. Nothing here reads TOML back, so
// JSON stands in for it.
var encoders = template.FuncMap{
	"toYaml": toYAML, "mustToYaml": toYAML, "toYamlPretty": toYAML, "toJson": toJSON, "toToml": toJSON,
	"fromYaml": decodeMap, "fromJson": decodeMap, "fromToml": decodeMap, "fromYamlArray": decodeList, "fromJsonArray": decodeList,
}

func toYAML(v any) string {
	text, _ := yaml.Marshal(v)
	return strings.TrimSuffix(string(text), "\n")
}

func toJSON(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

func decodeMap(text string) map[string]any {
	table := map[string]any{}
	if err := yaml.Unmarshal([]byte(text), &table); err != nil {
		return map[string]any{"Error": err.Error()}
	}
	return table
}

func decodeList(text string) []any {
	list := []any{}
	if err := yaml.Unmarshal([]byte(text), &list); err != nil {
		return []any{err.Error()}
	}
	return list
}

// constants replace the functions that are slow, that use the network, or whose results differ from call to call.
func constants() template.FuncMap {
	all := template.FuncMap{
		"now":     func() time.Time { return time.Unix(0, 0).UTC() },
		"randInt": func(least, _ int) int { return least },
		"shuffle": func(text string) string { return text },
		"keys": func(tables ...map[string]any) (names []string) {
			for _, table := range tables {
				names = append(names, slices.Sorted(maps.Keys(table))...)
			}
			return names
		},
		"values": func(table map[string]any) []any {
			values := []any{}
			for _, name := range slices.Sorted(maps.Keys(table)) {
				values = append(values, table[name])
			}
			return values
		},
	}
	for _, name := range []string{"randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes"} {
		all[name] = func(length int) string { return strings.Repeat("x", length) }
	}
	texts := []string{"uuidv4", "genPrivateKey", "htpasswd", "bcrypt", "derivePassword", "encryptAES", "getHostByName"}
	for _, name := range texts {
		all[name] = func(...any) string { return "constant" }
	}
	for _, name := range []string{"genCA", "genSelfSignedCert", "genSignedCert"} {
		all[name] = func(...any) any { return struct{ Cert, Key string }{"certificate", "key"} }
		all[name+"WithKey"] = all[name]
	}
	all["buildCustomCert"] = all["genCA"]
	return all
}

// files is what templates see as .Files.
type files map[string][]byte

func (f files) GetBytes(name string) []byte { return f[name] }
func (f files) Get(name string) string      { return string(f[name]) }

func (f files) Lines(name string) []string {
	if len(f[name]) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(f.Get(name), "\n"), "\n")
}

func (f files) Glob(pattern string) files {
	matcher, err := glob.Compile(pattern, '/')
	matching := maps.Clone(f)
	maps.DeleteFunc(matching, func(name string, _ []byte) bool { return err == nil && !matcher.Match(name) })
	return matching
}

func (f files) AsConfig() string  { return f.asMap(func(data []byte) string { return string(data) }) }
func (f files) AsSecrets() string { return f.asMap(base64.StdEncoding.EncodeToString) }

func (f files) asMap(encode func([]byte) string) string {
	table := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		table[path.Base(name)] = encode(f[name])
	}
	return toYAML(table)
}
