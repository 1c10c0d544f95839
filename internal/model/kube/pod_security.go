package kube

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	psa "k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
)

var podSecurity = sync.OnceValue(func() policy.Evaluator {
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	if err != nil {
		panic(err) // the default checks are valid
	}
	return evaluator
})

// PodSecurityViolations returns the reasons for which a Pod Security level refuses a pod, such as "runAsNonRoot != true".
func PodSecurityViolations(level psa.Level, pod *corev1.PodTemplateSpec) []string {
	results := podSecurity().EvaluatePod(psa.LevelVersion{Level: level, Version: psa.LatestVersion()}, &pod.ObjectMeta, &pod.Spec)
	return policy.AggregateCheckResults(results).ForbiddenReasons
}
