package scenario

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/internal/text/suggest"
)

// flagLayer is Overrides, checked and with its values files read: a pipe can be read only once.
type flagLayer struct {
	Overrides
	values map[string]any
}

func (o Overrides) read() (*flagLayer, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	flags := &flagLayer{Overrides: o, values: map[string]any{}}
	for _, name := range o.ValuesFiles {
		text, err := o.readText(name)
		if err != nil {
			return nil, err
		}
		values, err := scenariofile.ParseValues(name, text)
		if err != nil {
			return nil, err
		}
		scenariofile.MergeValues(flags.values, values)
	}
	return flags, flags.applyValues(map[string]any{})
}

func (o Overrides) check() error {
	var errs []error
	if o.Release != "" {
		errs = append(errs, scenariofile.CheckRelease(o.Release))
	}
	if o.Namespace != "" {
		errs = append(errs, scenariofile.CheckNamespace(o.Namespace))
	}
	if o.Installer != "" {
		errs = append(errs, suggest.OneOf("installer", o.Installer, catalog.InstallerNames()))
	}
	if o.Workloads != "" {
		errs = append(errs, suggest.OneOf("workloads", o.Workloads, []string{"simulated", "real"}))
	}
	for _, image := range o.Images {
		if old, replacement, _ := strings.Cut(image, "="); old == "" || replacement == "" {
			errs = append(errs, fmt.Errorf("--image %s: it must be OLD=NEW", image))
		}
	}
	for _, probe := range o.Probes {
		errs = append(errs, suggest.OneOf("probe", probe, scenariofile.ProbeNames()))
	}
	return errors.Join(errs...)
}

func (o Overrides) readText(name string) ([]byte, error) {
	switch {
	case name == "-" && o.Stdin != nil:
		return userfile.ReadFrom(name, o.Stdin)
	case name == "-":
		return userfile.ReadFrom(name, os.Stdin)
	case !strings.HasPrefix(name, "http://") && !strings.HasPrefix(name, "https://"):
		return userfile.Read(name)
	}
	response, err := (&http.Client{Timeout: time.Minute}).Get(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", response.Request.URL.Redacted(), response.Status)
	}
	return userfile.ReadFrom(name, response.Body)
}
