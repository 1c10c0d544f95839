package prose

import (
	"strings"
	"testing"
)

func TestSentences(t *testing.T) {
	letters := strings.Fields("a b c d e")
	for _, test := range [][2]string{
		{List(nil, "and"), ""}, {List(letters[:1], "and"), "a"}, {List(letters[:3], "or"), "a, b or c"},
		{ShortList(letters[:4]), "a, b, c and d"}, {ShortList(letters), "a, b, c and 2 more"},
		{Count(1, "hook"), "1 hook"}, {Count(0, "hook"), "0 hooks"},
		{Clause(" it\n\tbroke. "), "it broke"},
		{Brief("a" + strings.Repeat("é", 300)), "a" + strings.Repeat("é", 199) + "…"},
	} {
		if test[0] != test[1] {
			t.Errorf("got %q, want %q", test[0], test[1])
		}
	}
}
