package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/plan/chart"
	"github.com/lifecycle/lifecycle/internal/plan/scenario"
	"github.com/lifecycle/lifecycle/internal/plan/search"
)

const switches = 200

// switchedObject is a template with a ConfigMap behind a switch. Its argument is the number of the switch.
const switchedObject = `{{- if and .Values.part%[1]d.enabled (ne .Values.part%[1]d.mode "off") }}
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}-part-%[1]d, namespace: {{ .Release.Namespace }}}
data: {mode: {{ .Values.part%[1]d.mode }}}
{{- end }}
`

// manySwitches compares the search for values with a lifecycle of the same chart. Each switch is in a template of its own.
func (b *bench) manySwitches(ctx context.Context) error {
	files := map[string]string{}
	var values strings.Builder
	for i := range switches {
		files[fmt.Sprintf("templates/part-%d.yaml", i)] = fmt.Sprintf(switchedObject, i)
		fmt.Fprintf(&values, "part%d: {enabled: false, mode: usual}\n", i)
	}
	files["values.yaml"] = values.String()
	dir, err := b.copyDatabaseChart("switches", files)
	if err != nil {
		return err
	}
	lifecycles, err := b.measureInTurn(ctx, b.runOnEmbedded(dir, "--variants=false"))
	if err != nil {
		return err
	}
	searches := make([]sample, b.runs)
	for i := range searches {
		if searches[i], err = measureSearch(ctx, dir); err != nil {
			return err
		}
	}
	lifecycle := b.recordTime("A chart with 200 switches, `--variants=false`", lifecycles[0])
	searched := b.recordTime("The search for its values", searches)
	b.compare("The search ÷ the lifecycle, with 200 switches", searched/lifecycle, 1, "")
	return nil
}

// measureSearch searches a chart in this process, since no command does only that. It fails if a template is not reached.
func measureSearch(ctx context.Context, dir string) (sample, error) {
	start := time.Now()
	loaded, err := chart.Load(scenario.Chart{Ref: dir})
	if err != nil {
		return sample{}, err
	}
	release := chart.Release{Chart: loaded, Release: filepath.Base(dir), Namespace: "default"}
	result, err := search.Find(ctx, release, search.Options{Kubernetes: cluster.DefaultVersion})
	if err != nil {
		return sample{}, err
	}
	for _, template := range result.Templates {
		if !template.Rendered {
			return sample{}, fmt.Errorf("no variant renders %s: %s", template.File, template.Reason)
		}
	}
	return sample{seconds: time.Since(start).Seconds()}, nil
}
