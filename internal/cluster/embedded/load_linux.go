package embedded

import (
	"context"
	"errors"
)

func (h *handle) LoadImage(context.Context, string) ([]string, error) {
	return nil, errors.New("the embedded cluster has no node yet")
}
