package trace

import (
	"text/template/parse"

	"github.com/lifecycle/lifecycle/internal/model/gotemplate"
)

// Progress says how near a run came to a branch.
type Progress struct {
	Reached bool
	// Depth counts the conditions and the includes on the way that the run got past.
	Depth int
	// Reasons are the keys of which one must change for a run to get further. If the branch was reached, they are the keys
	// that it relies on: it stays reached while none of them changes.
	Reasons []*Key
	// Failure is the message of the error that stopped the run, or "".
	Failure string

	stop turn
}

// Obstacle returns the source of the condition that stopped the run, such as "if .Values.enabled".
func (p Progress) Obstacle() string {
	if p.stop.node == nil {
		return ""
	}
	return p.stop.String()
}

// journey is the state of a run that seeks one branch.
type journey struct {
	Progress
	route []turn
	// next is the index of the turn that the run is heading for.
	next int
	// awaitedCall is the include that the route goes into next, while its action is being evaluated.
	awaitedCall parse.Node
}

// Reach executes only what decides whether a branch is rendered.
func (p *Program) Reach(b *Branch, input Input) Progress {
	m := p.newMachine(input)
	m.journey = &journey{route: b.route, Progress: Progress{Depth: -1}}
	failure := m.guarded(func() {
		m.top.muted = true
		m.travel(b.File.root, m.begin(b.File), 0)
	})
	if j := m.journey; failure != nil && !j.Reached && j.Depth < j.next {
		return Progress{Depth: j.next, Reasons: failure.Reasons, Failure: failure.Message}
	}
	m.journey.Depth = max(m.journey.Depth, 0)
	return m.journey.Progress
}

// travel goes through a list up to the turn at an index of the route, and takes that turn.
func (m *machine) travel(list *parse.ListNode, dot value, index int) {
	j := m.journey
	j.next = index
	if index == len(j.route) {
		j.Progress = Progress{Reached: true, Depth: index, Reasons: m.conditionKeys()}
		return
	}
	next := j.route[index]
	for _, node := range list.Nodes {
		if node == next.node {
			break
		}
		if m.execute(node, dot) != completed {
			j.stopAt(index, m.jumpReasons)
			return
		}
	}
	if next.call == nil {
		m.takeTurn(dot, index)
		return
	}
	j.awaitedCall = next.call
	m.frame.muted = false
	m.execute(next.node, dot)
	m.frame.muted = true
	j.awaitedCall = nil
}

// followCall goes on with the route in the named template that it leads into.
func (m *machine) followCall(list *parse.ListNode, dot value) {
	m.journey.awaitedCall = nil
	m.frame.muted = true
	m.travel(list, dot, m.journey.next+1)
}

func (m *machine) takeTurn(dot value, index int) {
	next := m.journey.route[index]
	block := gotemplate.BranchNode(next.node)
	tested, mark := m.enter(next.node, dot)
	switch wantsTrue := next.list == block.List; {
	case tested.isTrue() != wantsTrue:
		m.journey.stopAt(index, tested.keys())
	case !wantsTrue || block.NodeType == parse.NodeIf:
		m.travel(next.list, dot, index+1)
	case block.NodeType == parse.NodeWith:
		m.travel(next.list, tested, index+1)
	default:
		m.loop(block, tested, func(item value) flow {
			m.travel(next.list, item, index+1)
			if m.journey.Reached {
				return broken
			}
			return completed
		})
		if !m.journey.Reached { // other items may get further
			m.journey.Reasons = join(m.journey.Reasons, tested.keys(), mostReasons)
		}
	}
	m.leave(next.node, mark)
}

// stopAt records that the run cannot take a turn. Of the items of a range, those that come furthest count.
func (j *journey) stopAt(index int, reasons []*Key) {
	if index > j.Depth {
		j.Progress = Progress{Depth: index, stop: j.route[index]}
	}
	if index == j.Depth {
		j.Reasons = join(j.Reasons, reasons, mostReasons)
	}
}
