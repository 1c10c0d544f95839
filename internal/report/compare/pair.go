// Package compare relates the outcomes of several runs. It sums up the repeats of a scenario,
// merges the reports of shards and versions, and finds what is new since a baseline.
package compare

import (
	"slices"
	"strings"

	"github.com/lifecycle/lifecycle/internal/judge"
	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/model/randomname"
	"github.com/lifecycle/lifecycle/internal/sys/ordered"
)

// unpaired is the index that pair returns for a finding which the earlier run does not have.
const unpaired = -1

// pair returns, for each finding, the index of the same fault among the findings of an earlier run, or unpaired.
//
// Findings with equal keys are paired first. The looser rules then pair those whose keys differ only because
// the chart, its namespace or this program has changed since. Each earlier finding is used at most once,
// so an additional fault of a known sort is always left unpaired.
func pair(findings, earlier []judge.Finding) []int {
	// No rule pairs findings of different checks or kinds, so the search is limited to one bucket.
	type bucket struct{ check, kind string }
	candidates := map[bucket][]int{}
	for j, f := range earlier {
		b := bucket{f.Check, f.Object.Kind}
		candidates[b] = append(candidates[b], j)
	}
	partners := slices.Repeat([]int{unpaired}, len(findings))
	for _, matches := range []func(now, earlier *judge.Finding) bool{sameKey, sameObject, sameName, alikeNames} {
		for i := range findings {
			if partners[i] != unpaired {
				continue
			}
			f := &findings[i]
			b := bucket{f.Check, f.Object.Kind}
			found := slices.IndexFunc(candidates[b], func(j int) bool { return matches(f, &earlier[j]) })
			if found >= 0 {
				partners[i] = candidates[b][found]
				candidates[b] = slices.Delete(candidates[b], found, found+1)
			}
		}
	}
	return partners
}

func sameKey(now, earlier *judge.Finding) bool { return now.Key() == earlier.Key() }

// sameObject matches a finding with one that an older version of this program stored without some parts of the key.
func sameObject(now, earlier *judge.Finding) bool {
	return now.ID.Object == earlier.ID.Object && sameFaultOfAnyObject(now.Key(), earlier.Key())
}

// sameName pairs findings after the release has moved to another namespace, or if only one run masked a part of the name.
func sameName(now, earlier *judge.Finding) bool {
	namesMatch := now.ID.Object.Name == earlier.ID.Object.Name || now.Object.Name == earlier.Object.Name
	return namesMatch && sameFaultOfAnyObject(now.Key(), earlier.Key())
}

// alikeNames pairs findings from the same template whose objects' names differ only in words that look random.
func alikeNames(now, earlier *judge.Finding) bool {
	if now.Source.File != earlier.Source.File || !sameFaultOfAnyObject(now.Key(), earlier.Key()) {
		return false
	}
	sameLine := now.Source.Line > 0 && now.Source.Line == earlier.Source.Line
	return randomname.Alike(now.ID.Object.Name, earlier.ID.Object.Name, sameLine) ||
		randomname.Alike(now.Object.Name, earlier.Object.Name, sameLine)
}

// sameFaultOfAnyObject compares the Helm release, the code and the detail of two keys. Older versions of this program did not
// store all three, so an empty one matches anything.
func sameFaultOfAnyObject(now, earlier judge.Key) bool {
	equalOrUnknown := func(a, b string) bool { return a == b || a == "" || b == "" }
	sameCode := equalOrUnknown(now.Code, earlier.Code) || catalog.CheckNamed(now.ID.Check).SameFault(now.Code, earlier.Code)
	if !sameCode || !equalOrUnknown(now.ID.Release, earlier.ID.Release) {
		return false
	}
	// A detail may be a list, such as the resources that were denied. A fault that was partly mended is not a new one.
	return equalOrUnknown(now.Detail, earlier.Detail) ||
		len(ordered.Without(strings.Split(now.Detail, ","), strings.Split(earlier.Detail, ","))) == 0
}
