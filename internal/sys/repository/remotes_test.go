package repository

import "testing"

func TestIsSameAddress(t *testing.T) {
	for address, want := range map[string]bool{
		"https://example.com/me/gitops":            true,
		"https://me:pw@Example.com/me/GitOps.git/": true,
		"git@example.com:me/gitops.git":            true,
		"ssh://git@example.com:2222/me/gitops":     true,
		"https://example.com/you/gitops":           false,
		"https://example.org/me/gitops":            false,
	} {
		if got := IsSameAddress(address, "https://example.com/me/gitops.git"); got != want {
			t.Errorf("%s: got %v", address, got)
		}
	}
}
