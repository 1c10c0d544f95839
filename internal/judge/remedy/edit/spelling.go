package edit

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
	"github.com/lifecycle/lifecycle/internal/model/kube"
)

// SpellingInPod returns the text of the template from which a word in the commands or the environment of the object's pod
// was rendered. That text means the same in any template of the chart. It returns "" if no line shows such a text.
func (t Template) SpellingInPod(word string) string {
	if t.Manifest == nil {
		return ""
	}
	spec := kube.PodSpec(t.Manifest.Ref, t.Manifest.Body)
	if spec == nil {
		return ""
	}
	if spelling := t.spellingInCommands(kube.CommandText(spec), word); spelling != "" {
		return spelling
	}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, variable := range container.Env {
			if variable.Value != word {
				continue
			}
			if spelling := t.writtenEnvValue(variable.Name); spelling != "" {
				return spelling
			}
		}
	}
	return ""
}

func (t Template) spellingInCommands(commands, word string) string {
	rendered := slices.DeleteFunc(strings.Split(commands, "\n"), func(text string) bool { return !strings.Contains(text, word) })
	for _, line := range t.FindAll() {
		written := withoutOuterQuotes(strings.TrimPrefix(t.Text(line), "- "))
		for _, text := range rendered {
			spelling := gotemplate.SourceOfWord(written, strings.TrimSpace(text), word)
			if spelling != "" && t.isPortableOn(line, spelling) {
				return gotemplate.WithoutQuote(spelling)
			}
		}
	}
	return ""
}

// writtenEnvValue returns the value of an environment variable as the template writes it, or "".
func (t Template) writtenEnvValue(name string) string {
	nameLine := t.FindOnly("name:", name)
	if nameLine < 0 || !slices.Contains(t.Keyed("value"), nameLine+1) {
		return ""
	}
	written := withoutOuterQuotes(t.Value(nameLine + 1))
	if !t.isPortableOn(nameLine+1, written) {
		return ""
	}
	return gotemplate.WithoutQuote(written)
}
