package manifest

import (
	"regexp"
	"strings"
)

var (
	kindLine = regexp.MustCompile(`^(\s*(?:- )?)"?kind"?:\s*["']?(\w+)`)
	nameLine = regexp.MustCompile(`^\s+name:\s*["']?(.*?)["']?\s*$`)
	action   = regexp.MustCompile(`\{\{.*?\}\}`)
)

// section is a YAML document of a source file that may be a template.
type section struct {
	line   int // of its "kind:"
	indent int
	// literals are the pieces of its lines that are not template actions.
	literals []string
	// name is the first one after its "kind:", as written.
	name  string
	taken bool
}

// Locate sets each object's Source.Line, where its file spells out its kind.
// Among several documents of one kind it takes the one whose literal text the
// rendered object repeats best.
func (s *Set) Locate() {
	byFile := map[string]map[string][]*section{}
	for i := range s.Docs {
		doc := &s.Docs[i]
		sections, ok := byFile[doc.Source.File]
		if !ok {
			sections = sectionsOf(s.Files[doc.Source.File])
			byFile[doc.Source.File] = sections
		}
		if best := bestSection(sections[doc.GetKind()], doc); best != nil {
			best.taken = true
			doc.Source.Line = best.line
		}
	}
}

func bestSection(candidates []*section, doc *Doc) *section {
	var best *section
	bestScore := 0
	for _, candidate := range candidates {
		score := nameScore(candidate.name, doc.GetName())
		for _, literal := range candidate.literals {
			switch {
			case literal == "name: "+doc.GetName():
				score += 20
			case !strings.Contains(doc.text, literal):
				score -= 4
			default:
				score += 2
			}
		}
		if candidate.taken {
			score--
		}
		// An indented "kind:" is more likely a subject or a roleRef than the object's own.
		if best == nil || candidate.indent < best.indent || candidate.indent == best.indent && score > bestScore {
			best, bestScore = candidate, score
		}
	}
	return best
}

// nameScore outweighs all other literals, of which a long script with branches has many that were not rendered.
func nameScore(written, name string) int {
	const weight = 1000
	literals := action.Split(written, -1)
	for _, literal := range literals {
		if !strings.Contains(name, literal) {
			return 0
		}
	}
	return weight * len(strings.Join(literals, ""))
}

func sectionsOf(text string) map[string][]*section {
	byKind := map[string][]*section{}
	var open []*section
	var literals []string
	finish := func() {
		for _, s := range open {
			s.literals = literals
		}
		open, literals = nil, nil
	}
	for i, line := range strings.Split(text, "\n") {
		if strings.HasPrefix(line, "---") {
			finish()
			continue
		}
		if m := kindLine.FindStringSubmatch(line); m != nil {
			s := &section{line: i + 1, indent: len(m[1])}
			byKind[m[2]] = append(byKind[m[2]], s)
			open = append(open, s)
		}
		if m := nameLine.FindStringSubmatch(line); m != nil && len(open) > 0 && open[0].name == "" {
			open[0].name = m[1]
		}
		for _, piece := range action.Split(line, -1) {
			if piece = strings.TrimSpace(piece); len(piece) > 1 {
				literals = append(literals, piece)
			}
		}
	}
	finish()
	return byKind
}
