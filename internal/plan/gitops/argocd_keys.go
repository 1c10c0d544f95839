package gitops

import (
	"strings"
	"sync"
)

// applicationKeys is written out, because the type Application holds only the keys that a run needs.
var applicationKeys = sync.OnceValue(func() keyTable {
	keys := map[string][]string{
		"":         {"apiVersion", "kind", "metadata", "operation", "spec", "status"},
		"metadata": helmReleaseKeys().keys["metadata"],
		"spec": {
			"destination", "ignoreDifferences", "info", "project", "revisionHistoryLimit",
			"source", "sourceHydrator", "sources", "syncPolicy",
		},
		"spec.destination": {"name", "namespace", "server"},
		"spec.syncPolicy":  {"automated", "managedNamespaceMetadata", "retry", "syncOptions"},
	}
	for _, source := range []string{"spec.source", "spec.sources"} {
		keys[source] = []string{"chart", "directory", "helm", "kustomize", "name", "path", "plugin", "ref", "repoURL", "targetRevision"}
		keys[source+".helm"] = []string{
			"apiVersions", "fileParameters", "ignoreMissingValueFiles", "kubeVersion", "namespace", "parameters", "passCredentials",
			"releaseName", "skipCrds", "skipSchemaValidation", "skipTests", "valueFiles", "values", "valuesObject", "version",
		}
		keys[source+".helm.parameters"] = []string{"forceString", "name", "value"}
		keys[source+".directory"] = []string{"exclude", "include", "jsonnet", "recurse"}
		keys[source+".directory.jsonnet"] = []string{"extVars", "libs", "tlas"}
		keys[source+".kustomize"] = []string{
			"apiVersions", "commonAnnotations", "commonAnnotationsEnvsubst", "commonLabels", "components", "forceCommonAnnotations",
			"forceCommonLabels", "ignoreMissingComponents", "images", "kubeVersion", "labelIncludeTemplates", "labelWithoutSelector",
			"namePrefix", "nameSuffix", "namespace", "patches", "replicas",
		}
	}
	return keyTable{keys: keys, unsupported: []string{"sops", "spec.source.kustomize.version", "spec.sources.kustomize.version"}}
})

var applicationSetKeys = sync.OnceValue(func() keyTable {
	keys := map[string][]string{
		"":         {"apiVersion", "kind", "metadata", "spec", "status"},
		"metadata": helmReleaseKeys().keys["metadata"],
		"spec": {
			"applyNestedSelectors", "generators", "goTemplate", "goTemplateOptions", "ignoreApplicationDifferences",
			"preservedFields", "strategy", "syncPolicy", "template", "templatePatch",
		},
		"spec.syncPolicy":        {"applicationsSync", "preserveResourcesOnDeletion"},
		"spec.template":          {"metadata", "spec"},
		"spec.template.metadata": {"annotations", "finalizers", "labels", "name", "namespace"},
	}
	for path, known := range applicationKeys().keys {
		if strings.HasPrefix(path, "spec") {
			keys["spec.template."+path] = known
		}
	}
	for _, list := range []string{"spec.generators", "spec.generators.matrix.generators", "spec.generators.merge.generators"} {
		keys[list] = []string{
			"clusterDecisionResource", "clusters", "git", "list", "matrix", "merge", "plugin", "pullRequest", "scmProvider", "selector",
		}
		keys[list+".clusters"] = []string{"flatList", "selector", "template", "values"}
		keys[list+".clusters.selector"] = []string{"matchExpressions", "matchLabels"}
		keys[list+".selector"] = []string{"matchExpressions", "matchLabels"}
		keys[list+".git"] = []string{
			"directories", "files", "pathParamPrefix", "repoURL", "requeueAfterSeconds", "revision", "template", "values",
		}
		keys[list+".git.directories"] = []string{"exclude", "path"}
		keys[list+".git.files"] = []string{"exclude", "path"}
		keys[list+".list"] = []string{"elements", "elementsYaml", "template"}
		keys[list+".matrix"] = []string{"generators", "template"}
		keys[list+".merge"] = []string{"generators", "mergeKeys", "template"}
	}
	return keyTable{keys: keys, unsupported: []string{"sops"}}
})
