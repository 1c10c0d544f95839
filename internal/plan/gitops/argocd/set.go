package argocd

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/model/kube"
	"github.com/lifecycle/lifecycle/internal/plan/gitops"
	"github.com/lifecycle/lifecycle/internal/plan/gitops/appset"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
)

// applicationSet holds the fields of an ApplicationSet that decide on its Applications.
type applicationSet struct {
	Spec appset.Spec `json:"spec"`
}

// readSet returns the releases of an ApplicationSet's Applications. If it leaves some out, or makes none, one more release
// in its own name says so.
func readSet(u *unstructured.Unstructured, finder gitops.Finder, nested gitops.Reader) ([]gitops.Release, error) {
	set, _, err := gitops.Decode[applicationSet](u)
	if err != nil {
		return nil, err
	}
	var guesses []string
	checkout := func(repoURL, revision string) (string, error) {
		if isOtherRepository(finder, repoURL) {
			const format = "its git generator reads %s, which is not this repository; %s"
			return "", appset.NotFollowed(fmt.Sprintf(format, userfile.WithoutPasswords(repoURL), gitops.AdviceToAddSource))
		}
		for _, guess := range guessesAbout(finder, repoURL, revision) {
			guesses = ordered.Add(guesses, fmt.Sprintf("%s %s", kube.RefOf(u), guess))
		}
		return rootOf(finder, repoURL), nil
	}
	expansion, err := appset.Expand(set.Spec, u.GetNamespace(), appset.Environment{Cluster: finder.ArgoCluster, Checkout: checkout})
	if mistake, ok := errors.AsType[appset.KeyError](err); ok {
		return nil, gitops.AtKey(mistake.Err, mistake.Path...)
	}

	var all []gitops.Release
	for _, app := range expansion.Applications {
		releases := readApplication(app.Unstructured, finder, nested, func(err error, key []string) error {
			err = fmt.Errorf("%s: %w", kube.RefOf(app.Unstructured), err)
			return errorAt(finder.At, u, err, append([]string{"spec", "template"}, key...))
		})
		for _, r := range releases {
			r.Inputs = ordered.Add(r.Inputs, app.Files...)
			r.Unchecked = ordered.Add(r.Unchecked, guesses...)
			for i, unfinalized := range r.Sync.WithoutFinalizer {
				isOwn := unfinalized.Name == app.GetName()
				r.Sync.WithoutFinalizer[i].Preserved = unfinalized.Preserved || isOwn && set.Spec.SyncPolicy.PreserveResourcesOnDeletion
			}
			all = append(all, r)
		}
	}

	if len(expansion.Applications) == 0 && len(expansion.LeftOut) == 0 {
		expansion.LeftOut = []string{"its generators give no parameters"}
	}
	own := newRelease(u)
	for _, reason := range expansion.LeftOut {
		own.NotInstalled = append(own.NotInstalled, fmt.Sprintf("%s was not followed: %s", kube.RefOf(u), reason))
	}
	if own.NotInstalled != nil {
		all = append(all, own)
	}
	return all, nil
}
