package redact

import "github.com/lifecycle/lifecycle/pkg/record"

// renderedOnly returns the manifests and templates of a recording that only other values render, as releases that share their
// storage with the recording. The values themselves are not masked: they come from the chart or are made up.
func renderedOnly(r *record.Recording) []*record.Release {
	var all []*record.Release
	if r.Search != nil {
		all = append(all, &r.Search.Base)
		for _, variant := range r.Search.Variants {
			all = append(all, &record.Release{Manifests: variant.Changed, Dropped: variant.Dropped})
		}
		for _, s := range r.Search.Switches {
			all = append(all, &record.Release{Manifests: s.Brings})
		}
	}
	for _, outline := range r.Outlines {
		all = append(all, &record.Release{Files: outline.Files})
	}
	return all
}

func (c *collector) searchVariants(r *record.Recording) {
	for _, release := range renderedOnly(r) {
		c.searchRelease(release)
	}
	for _, outline := range r.Outlines {
		for _, hook := range outline.Waiting {
			c.searchState(hook.Body)
		}
	}
}

func (m *masker) maskVariants(r *record.Recording) {
	for _, release := range renderedOnly(r) {
		m.maskRelease(release)
	}
	for _, outline := range r.Outlines {
		for i := range outline.Waiting {
			hook := &outline.Waiting[i]
			hook.Body = m.forObject().maskState(hook.Body)
			m.maskEach(&hook.Condition, &hook.Obstacle)
		}
	}
}
