package appset

import (
	"cmp"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Cluster is the one cluster that the cluster generator finds. It stands for a cluster's Secret in Argo CD's namespace.
type Cluster struct {
	// Name is empty for Argo CD's default, "in-cluster".
	Name                string
	Labels, Annotations map[string]string
}

const adviceToDescribeCluster = `describe the cluster under the scenario's "argoCluster"`

// metadata returns the cluster's labels and annotations under those two keys, as far as it has any.
func (c Cluster) metadata() map[string]any {
	metadata := map[string]any{"labels": untyped(c.allLabels())}
	if len(c.Annotations) > 0 {
		metadata["annotations"] = untyped(c.Annotations)
	}
	return metadata
}

func (c Cluster) allLabels() map[string]string {
	labels := map[string]string{"argocd.argoproj.io/secret-type": "cluster"}
	maps.Copy(labels, c.Labels)
	return labels
}

func untyped(texts map[string]string) map[string]any {
	values := map[string]any{}
	for key, text := range texts {
		values[key] = text
	}
	return values
}

type clusterGenerator struct {
	Selector metav1.LabelSelector
	Values   map[string]string
	FlatList bool
}

func (e *expander) clusters(g clusterGenerator) ([]parameterSet, error) {
	cluster := e.env.Cluster
	if !matches(g.Selector, cluster.allLabels()) {
		e.unmatched = cmp.Or(e.unmatched, metav1.FormatLabelSelector(&g.Selector))
		return nil, nil
	}
	name := cmp.Or(cluster.Name, "in-cluster")
	parameters := map[string]any{
		"name":           name,
		"nameNormalized": normalize(name),
		"server":         "https://kubernetes.default.svc",
		"project":        "",
		"metadata":       cluster.metadata(),
	}
	if !e.spec.GoTemplate {
		parameters = untyped(flatten(parameters))
	}
	if err := e.addValues(parameters, g.Values); err != nil {
		return nil, err
	}
	if g.FlatList {
		parameters = map[string]any{"clusters": []any{parameters}}
	}
	return []parameterSet{{values: parameters}}, nil
}

// addValues fills in a generator's "values" with its other parameters, and adds them to those.
func (e *expander) addValues(parameters map[string]any, values map[string]string) error {
	if len(values) == 0 {
		return nil
	}
	r := e.newRenderer(parameters)
	filled, err := r.fillMap(untyped(values))
	if missing := r.lackedByCluster(); missing != nil {
		return missing
	}
	if err != nil {
		return under(err, "values")
	}
	if e.spec.GoTemplate {
		parameters["values"] = filled
		return nil
	}
	for key, value := range filled {
		parameters["values."+key] = value
	}
	return nil
}
