package manifest

import (
	"sync"

	"k8s.io/apimachinery/pkg/util/yaml"
)

// A run renders a chart dozens of times, with other values and names, and most documents come out the same each time.
// Parsing their YAML is most of what a render costs, so the results are kept.

// maxCachedBytes limits the text of the cached documents. Their parsed form takes several times as much memory.
const maxCachedBytes = 16 << 20

var cache struct {
	sync.Mutex
	fieldsByText map[string]map[string]any
	bytes        int
}

// sharedFields parses one YAML document. The caller must not change the result.
func sharedFields(document string) (map[string]any, error) {
	cache.Lock()
	fields, isCached := cache.fieldsByText[document]
	cache.Unlock()
	if isCached {
		return fields, nil
	}
	if err := yaml.Unmarshal([]byte(document), &fields); err != nil {
		return nil, err
	}

	cache.Lock()
	defer cache.Unlock()
	if cache.fieldsByText == nil || cache.bytes > maxCachedBytes {
		cache.fieldsByText = map[string]map[string]any{}
		cache.bytes = 0
	}
	cache.fieldsByText[document] = fields
	cache.bytes += len(document)
	return fields, nil
}
