package chart

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestARenderThatDoesNotEndIsGivenUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		endless := make(chan struct{})
		defer close(endless)
		r := Release{Chart: &Chart{Origin: "shop"}, RenderTimeout: time.Minute}
		_, err := r.withinTimeout(func() (map[string]string, error) {
			<-endless
			return nil, nil
		})
		failure, _ := errors.AsType[RenderError](r.renderError(err))
		const want = "shop: the chart does not render: rendering did not end within 1m0s"
		if !failure.timedOut || !strings.HasPrefix(failure.Error(), want) {
			t.Errorf("got %v, want %s", failure, want)
		}
	})
}
