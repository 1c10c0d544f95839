package finding

import "testing"

func TestNewAdviceForgetsThatEarlierEditsWereDiscarded(t *testing.T) {
	var draft Draft
	draft.Advise("Rename it.").DiscardEdits("an upgrade fails")
	draft.Advise("Keep it.")
	if draft.editsDiscarded || draft.Withheld != "" {
		t.Errorf("the edits of the new advice are discarded: %+v", draft)
	}
}

func TestNewAdviceKeepsTheCautionAboutAGap(t *testing.T) {
	var draft Draft
	draft.Advise("Rename it.").DemoteToNote("There is no audit log.")
	draft.Advise("Keep it.")
	if got, want := draft.Finish().Advice, gapCaution+" Keep it."; got != want {
		t.Errorf("advice %q, want %q", got, want)
	}
}
