package plan

import (
	"sync"

	"github.com/lifecycle/lifecycle/internal/plan/manifest"
	"github.com/lifecycle/lifecycle/internal/plan/search"
	"github.com/lifecycle/lifecycle/pkg/record"
)

// ForVariant returns a plan for a variant of the main chart: the same, with the variant's values on top of the scenario's.
// The earlier releases of a stack become entries of "requires".
func (p *Plan) ForVariant(variant search.Variant) (*Plan, error) {
	varied := p.FocusedOn(len(p.Earlier))
	varied.BeforeUninstall = nil
	objects := variant.Objects
	if variant.Upgrade {
		objects = nil
	}
	var err error
	if varied.Main, err = p.Main.with(variant.Settings, objects); err != nil {
		return nil, err
	}
	varied.Older = varied.Main
	if p.Older != p.Main {
		// Whoever upgrades had these values before, unless the older version cannot take them.
		if varied.Older, err = p.Older.with(variant.Settings, nil); err != nil {
			varied.Older = p.Older
		}
	}
	return varied, nil
}

// with returns a copy of a chart's bundle with further values. objects are what those render, or nil if that is not known.
func (b *Bundle) with(settings search.Settings, objects *manifest.Set) (*Bundle, error) {
	varied := *b
	varied.Values = settings.Over(b.Values)
	varied.RecordedWords = sync.OnceValue(func() []record.Word {
		return varied.WordsWithReleaseName(varied.Objects, varied.KubernetesVersion)
	})
	if b.Unedited != nil {
		var err error
		if varied.Unedited, err = b.Unedited.with(settings, nil); err != nil {
			return nil, err
		}
	}
	if objects != nil {
		varied.Objects = objects
		return &varied, nil
	}
	return &varied, varied.prerenderAgain()
}
