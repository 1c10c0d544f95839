package sample

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// maxAttempts bounds how many objects MakeUp offers to the API server. Each refusal takes a few milliseconds.
const maxAttempts = 200

// MakeUp returns a small object that create accepts. It begins with Smallest. After each refusal it changes the fields that the
// refusal, or the validation rule behind it, mentions. So the API server is the judge of rules, and of what a webhook demands.
// If nothing is accepted, the error is the refusal of the object that came nearest.
func (r Request) MakeUp(create func(*unstructured.Unstructured) error) (*unstructured.Unstructured, error) {
	root := r.root()
	queue := []candidate{{object: r.Smallest().Object}}
	seen := map[string]bool{}
	var nearest *refusal
	for attempts := 0; attempts < maxAttempts && len(queue) > 0; attempts++ {
		next := queue[0]
		offered := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(next.object)}
		offered.SetAPIVersion(r.CRD.Spec.Group + "/" + r.Version)
		offered.SetKind(r.CRD.Spec.Names.Kind)
		err := create(offered)
		if err == nil {
			return offered, nil
		}
		if !IsRefusal(err) {
			return nil, err
		}
		refused := readRefusal(err)
		if nearest == nil || refused.distance() < nearest.distance() {
			nearest = refused
		}
		queue = append(queue[1:], next.successors(root, refused, seen)...)
		slices.SortStableFunc(queue, func(a, b candidate) int { return cmp.Compare(a.cost, b.cost) })
	}
	return nil, nearest.err
}

// IsRefusal reports whether an error says that the API server or a webhook found fault with an object itself, so that another
// object may be accepted.
func IsRefusal(err error) bool {
	status, isStatus := errors.AsType[*apierrors.StatusError](err)
	if !isStatus {
		return false
	}
	codes := []int32{http.StatusBadRequest, http.StatusForbidden, http.StatusUnprocessableEntity}
	return slices.Contains(codes, status.ErrStatus.Code) || strings.Contains(status.ErrStatus.Message, "denied the request")
}

// candidate is an object that is yet to be offered.
type candidate struct {
	object map[string]any
	// answers is the complaint that the last change was meant to settle.
	answers complaint
	// stalls counts the changes in a row that did not settle it. A rule may ask for several fields at once.
	stalls int
	// cost orders the candidates: the lowest is offered first.
	cost int
}

// successors returns the unseen changes of a refused candidate that may settle its first complaint.
func (c candidate) successors(root field, refused *refusal, seen map[string]bool) []candidate {
	next := candidate{answers: refused.complaints[0]}
	if slices.ContainsFunc(refused.complaints, c.answers.isLike) {
		next.stalls = c.stalls + 1
	}
	next.cost = refused.distance() + 2*next.stalls
	var all []candidate
	for _, object := range changesFor(root, c.object, next.answers) {
		text, _ := json.Marshal(object) // it holds only JSON's types
		if !seen[string(text)] {
			seen[string(text)] = true
			next.object = object
			all = append(all, next)
		}
	}
	return all
}

// complaint is one thing that is wrong with an object.
type complaint struct {
	// path is as the API server writes it, such as "spec.rules[0].host". It is empty for the object as a whole.
	path    string
	message string
}

// quotedValue matches the start of a message that repeats the refused value.
var quotedValue = regexp.MustCompile(`^\w+ value: ("(\\.|[^"\\])*"|\{.*\}|\[.*\]|[^:]*): `)

// text returns the message without the refused value.
func (c complaint) text() string { return quotedValue.ReplaceAllString(c.message, "") }

func (c complaint) isLike(other complaint) bool {
	return c.path == other.path && c.text() == other.text()
}

// refusal is the API server's reason not to create an object.
type refusal struct {
	err error
	// complaints has at least one element.
	complaints []complaint
	// rulesSkipped is set if the object is so far from its schema that the validation rules were not tried.
	rulesSkipped bool
	// byWebhook is set if the object met its schema and its rules.
	byWebhook bool
}

// pathInText matches the path of a field within a message.
var pathInText = regexp.MustCompile(`\b(spec|metadata)(\.[\w-]+|\[[^\]]+\])+`)

func readRefusal(err error) *refusal {
	refused := &refusal{err: err, byWebhook: strings.Contains(err.Error(), "denied the request")}
	add := func(path, message string) {
		if path == "" || path == "<nil>" || path == "[]" {
			path = pathInText.FindString(message)
		}
		refused.complaints = append(refused.complaints, complaint{path: path, message: message})
	}
	status, _ := errors.AsType[*apierrors.StatusError](err)
	if details := status.ErrStatus.Details; details != nil {
		for _, cause := range details.Causes {
			if strings.Contains(cause.Message, "some validation rules were not checked") {
				refused.rulesSkipped = true
			} else {
				add(cause.Field, cause.Message)
			}
		}
	}
	if len(refused.complaints) == 0 {
		_, reason, _ := strings.Cut(err.Error(), "denied the request")
		add("", cmp.Or(reason, err.Error()))
	}
	// The API server lists its complaints in no fixed order, and the same CRD must always give the same object.
	slices.SortFunc(refused.complaints, func(a, b complaint) int {
		return cmp.Or(cmp.Compare(len(b.path), len(a.path)), cmp.Compare(a.path, b.path), cmp.Compare(a.message, b.message))
	})
	return refused
}

// distance estimates how far the object is from being accepted. The API server checks the schema, then the rules, and then
// calls the webhooks, so any complaints of a later stage are better than one of an earlier stage.
func (r *refusal) distance() int {
	const stage = 10
	switch {
	case r.byWebhook:
		return len(r.complaints)
	case r.rulesSkipped:
		return 2*stage + len(r.complaints)
	}
	return stage + len(r.complaints)
}
