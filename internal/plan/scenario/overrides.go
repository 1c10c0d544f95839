package scenario

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/lifecycle/lifecycle/internal/model/catalog"
	"github.com/lifecycle/lifecycle/internal/plan/scenariofile"
	"github.com/lifecycle/lifecycle/internal/sys/download"
	"github.com/lifecycle/lifecycle/internal/sys/userfile"
	"github.com/lifecycle/lifecycle/internal/text/suggest"
)

// Overrides win over the settings of every scenario. Each field is a flag of "lifecycle run".
type Overrides struct {
	// ValuesFiles is like Helm's -f. An entry may also be an http(s) address, or "-" for Stdin.
	ValuesFiles []string
	// Set and SetString are like Helm's --set and --set-string.
	Set       []string
	SetString []string
	// Stdin is read for the values file "-". It defaults to os.Stdin.
	Stdin io.Reader

	// Release and Namespace are the release's name and namespace.
	Release   string
	Namespace string
	// Installer is "helm", "flux", "argocd" or "template".
	Installer string
	// Repo is the URL of a Helm repository. If it is set, each path is the name of a chart there.
	Repo string
	// Version is the version of each chart that is not on disk.
	Version string
	// Probes replace the scenario's probes. Each is a probe's name, or "all".
	Probes []string
	// Variants, unless it is nil, turns the search for further values on or off.
	Variants *bool
	// UpgradeFrom is a chart, or another version of a remote chart. It turns on the upgrade probe.
	UpgradeFrom string
	// LoadImages are loaded into the cluster in addition to the scenario's.
	LoadImages []string
	// Images are replacements in the form "OLD=NEW", in addition to the scenario's.
	Images []string
	// Workloads is "simulated" or "real".
	Workloads string
}

// flagLayer is the last layer of settings: Overrides that have been validated, with their values files read.
// The files are read once for all scenarios, because a pipe cannot be read twice.
type flagLayer struct {
	Overrides
	// fileValues is the result of merging the ValuesFiles.
	fileValues map[string]any
}

func (o Overrides) toLayer() (*flagLayer, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	flags := &flagLayer{Overrides: o, fileValues: map[string]any{}}
	for _, name := range o.ValuesFiles {
		text, err := o.readValuesText(name)
		if err != nil {
			return nil, err
		}
		values, err := scenariofile.ParseValues(name, text)
		if err != nil {
			return nil, err
		}
		scenariofile.MergeValues(flags.fileValues, values)
	}
	// Applying the flags to empty values reports a bad --set once, and not once for each scenario.
	return flags, flags.applyValues(map[string]any{})
}

// setsValues reports whether a flag gives values.
func (o Overrides) setsValues() bool { return len(o.ValuesFiles)+len(o.Set)+len(o.SetString) > 0 }

func (o Overrides) validate() error {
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

// readValuesText returns the text of an entry of ValuesFiles.
func (o Overrides) readValuesText(name string) ([]byte, error) {
	switch {
	case name == "-" && o.Stdin != nil:
		return userfile.ReadFrom(name, o.Stdin)
	case name == "-":
		return userfile.ReadFrom(name, os.Stdin)
	case strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://"):
		return fetchText(name)
	}
	return userfile.Read(name)
}

func fetchText(url string) ([]byte, error) {
	if download.Offline() {
		return nil, download.ErrOffline
	}
	client := &http.Client{Timeout: time.Minute}
	response, err := client.Get(url)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s", response.Request.URL.Redacted(), response.Status)
	}
	return userfile.ReadFrom(url, response.Body)
}
