package lineage

import (
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/store"
)

// reachable returns the starts, and all that next leads to from them.
func reachable[T comparable](next func(T) []T, starts ...T) map[T]bool {
	seen := map[T]bool{}
	for queue := slices.Clone(starts); len(queue) > 0; queue = queue[1:] {
		if !seen[queue[0]] {
			seen[queue[0]] = true
			queue = append(queue, next(queue[0])...)
		}
	}
	return seen
}

// flowsAbove is the definitions that a draft's waits lead through, by name. The draft is one of them.
type flowsAbove map[string]*flow.Definition

// readFlowsAbove loads only the flows that lie between a draft and some writers, however many more are above it.
func readFlowsAbove(r record.Reader, draft *flow.Definition, writers []string) (flowsAbove, error) {
	links, err := linksAbove(r.Session, draft)
	if err != nil {
		return nil, err
	}
	above, dependants := map[string]bool{}, map[string][]string{}
	for _, u := range draft.Upstreams() {
		above[u.Flow] = true
	}
	for _, l := range links {
		above[l.Upstream], dependants[l.Upstream] = true, append(dependants[l.Upstream], l.Flow)
	}
	flows := flowsAbove{draft.Name: draft}
	for name := range reachable(func(name string) []string { return dependants[name] }, writers...) {
		if !above[name] || name == draft.Name {
			continue
		}
		f, err := r.FlowByName(name)
		if err == nil && f.VersionID != 0 {
			flows[name], err = r.Definition(f.VersionID)
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return flows, nil
}

// awaitedBy returns what a node, or with no node a whole flow, directly waits for.
func (flows flowsAbove) awaitedBy(u flow.Upstream) (awaited []flow.Upstream) {
	def := flows[u.Flow]
	if def == nil {
		return nil
	}
	if def.Subscribe != nil {
		awaited = slices.Clone(def.Subscribe.To)
	}
	if u.Node == "" {
		for _, n := range def.Nodes {
			awaited = append(awaited, flow.Upstream{Flow: u.Flow, Node: n.Name})
		}
	}
	if n := def.Node(u.Node); n != nil {
		for _, name := range n.After {
			awaited = append(awaited, flow.Upstream{Flow: u.Flow, Node: name})
		}
		// Waiting for its own earlier slots, or for other days, orders nothing within this one.
		if d := n.Dependency; d != nil && d.Flow != u.Flow && d.ReachesOwnDay() {
			awaited = append(awaited, d.Upstream())
		}
	}
	return awaited
}
