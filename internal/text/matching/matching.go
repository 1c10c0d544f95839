// Package matching makes up texts that a regular expression matches.
package matching

import "regexp/syntax"

// maxTexts bounds the texts that are made up for one expression.
const maxTexts = 6

// Texts returns texts that a regular expression matches, one for each alternative. Each "*" and "+" in it is repeated extra
// times more than it must be, so 0 gives the shortest texts. It returns nil for an invalid expression.
func Texts(pattern string, extra int) []string {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil
	}
	return textsOf(parsed, extra)
}

func textsOf(re *syntax.Regexp, extra int) (texts []string) {
	switch re.Op {
	case syntax.OpLiteral:
		return []string{string(re.Rune)}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return []string{"a"}
	case syntax.OpCharClass:
		return []string{characterIn(re.Rune)}
	case syntax.OpCapture:
		return textsOf(re.Sub[0], extra)
	case syntax.OpQuest:
		if extra > 0 {
			return textsOf(re.Sub[0], extra)
		}
	case syntax.OpStar:
		return repeated(re.Sub[0], extra)
	case syntax.OpPlus:
		return repeated(re.Sub[0], 1+extra)
	case syntax.OpRepeat:
		if re.Max >= 0 {
			extra = min(extra, re.Max-re.Min)
		}
		return repeated(re.Sub[0], re.Min+extra)
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			texts = append(texts, textsOf(sub, extra)...)
		}
		return texts[:min(len(texts), maxTexts)]
	case syntax.OpConcat:
		texts = []string{""}
		for _, sub := range re.Sub {
			texts = combinations(texts, textsOf(sub, extra))
		}
		return texts
	}
	return []string{""} // an anchor, or something optional
}

// repeated returns texts that match an expression some times in a row.
func repeated(re *syntax.Regexp, times int) []string {
	once := textsOf(re, 0)
	texts := []string{""}
	for range times {
		texts = combinations(texts, once)
	}
	return texts
}

// characterIn returns a character of a class, if possible one that a name may have. The class is given as pairs of bounds.
func characterIn(ranges []rune) string {
	for _, c := range "0123456789abcdefghijklmnopqrstuvwxyz- " {
		for i := 0; i < len(ranges); i += 2 {
			if ranges[i] <= c && c <= ranges[i+1] {
				return string(c)
			}
		}
	}
	return string(ranges[:min(1, len(ranges))])
}

// combinations returns the first few texts that consist of one of the starts and one of the ends.
func combinations(starts, ends []string) []string {
	var texts []string
	for _, end := range ends {
		for _, start := range starts {
			texts = append(texts, start+end)
		}
	}
	return texts[:min(len(texts), maxTexts)]
}
