package run

import (
	"errors"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/lifecycle/lifecycle/internal/cluster"
	"github.com/lifecycle/lifecycle/internal/record/redact"
	"github.com/lifecycle/lifecycle/pkg/record"
)

func TestAStepsErrorIsMaskedInTheDetails(t *testing.T) {
	var details strings.Builder
	log := &phaseLog{options: Options{Cluster: cluster.Options{Debug: &details}}, learn: func(secrets *redact.Secrets) {
		secrets.Learn(&unstructured.Unstructured{Object: map[string]any{"stringData": map[string]any{"url": "db://app:sesame@db"}}})
	}}
	log.phase(record.Phase{Name: record.PhaseInstall}, func(*record.Phase) error { return errors.New("it said: sesame was refused") })
	expectMention(t, []string{details.String()}, "it said: [masked] was refused")
}
