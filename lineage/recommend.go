package lineage

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/store"
)

// maxNeeds bounds the work on a draft in which many nodes read what many write.
const maxNeeds = 100_000

// need is a node of a draft that reads a table, and a node that writes it.
type need struct {
	reader, dataset string
	writer          flow.Upstream
}

// Recommend lists, for each table that a node of a flow's draft reads, the
// writers that the node does not wait for yet, and could without a cycle.
func Recommend(r record.Reader, flowID int64, draft *flow.Definition, now time.Time) ([]client.Recommendation, error) {
	needs, err := findNeeds(r.Session, flowID, draft)
	if err != nil {
		return nil, err
	}
	writers := make([]string, len(needs))
	for i, n := range needs {
		writers[i] = n.writer.Flow
	}
	flows, err := readFlowsAbove(r, draft, writers)
	if err != nil {
		return nil, err
	}
	windows, err := windowsFor(r, draft, writers, now)
	if err != nil {
		return nil, err
	}
	a := adviser{draft: draft, flows: flows, planned: map[flow.Upstream]string{}, taken: map[string]bool{}, windows: windows}
	found := []client.Recommendation{}
	for _, n := range needs {
		if recommendation, ok := a.advise(n); ok {
			found = append(found, recommendation)
		}
	}
	return found, nil
}

// findNeeds pairs a draft's reads with the draft's own writers, and with those
// in other flows that have succeeded and are still published. It leaves out the
// flows that wait for this one. The needs of one reader come together.
func findNeeds(s store.Session, flowID int64, draft *flow.Definition) ([]need, error) {
	a, err := analyze(s, draft)
	if err != nil {
		return nil, err
	}
	uses := groupBy(a.uses, func(u store.NodeAccess) bool { return u.Writes })
	reads, ownWrites := uses[false], groupBy(uses[true], store.NodeAccess.Folded)
	tables := make([]store.Access, len(reads))
	for i, read := range reads {
		tables[i] = read.Access
	}
	catalog, err := a.readEntries(s, tables, true)
	if err != nil {
		return nil, err
	}
	links, err := s.LinksBelow(flowID)
	if err != nil {
		return nil, err
	}
	below := groupBy(links, func(l store.Link) string { return l.Flow })

	var needs []need
	seen := map[need]bool{}
	add := func(read store.NodeAccess, writer flow.Upstream) {
		if n := (need{read.Node, read.Dataset, writer}); !seen[n] {
			seen[n], needs = true, append(needs, n)
		}
	}
	for _, read := range reads {
		if len(needs) > maxNeeds {
			return nil, fault.Invalid.Errorf("flow %s has more than %d pairs of a table's reader and writer, the limit for recommendations: split it", draft.Name, maxNeeds)
		}
		for _, w := range ownWrites[read.Folded()] {
			if a.meets(w.Access, read.Access) {
				add(read, flow.Upstream{Flow: draft.Name, Node: w.Node})
			}
		}
		writers, _ := catalog.users(read.Access, true)
		for _, w := range writers {
			if w.Job == "" && !w.Retired && w.Flow != draft.Name && below[w.Flow] == nil {
				add(read, flow.Upstream{Flow: w.Flow, Node: w.Node})
			}
		}
	}
	return needs, nil
}

// adviser turns needs into changes to a draft.
type adviser struct {
	draft   *flow.Definition
	flows   flowsAbove
	planned map[flow.Upstream]string // the new dependency node for each writer
	taken   map[string]bool          // their names
	windows map[string]flow.Window   // in which to wait for each flow

	// Of the reader that was last advised, itself included.
	reader      string
	above       map[flow.Upstream]bool
	descendants map[string]bool
}

func (a *adviser) advise(n need) (client.Recommendation, bool) {
	if a.reader != n.reader {
		a.reader = n.reader
		a.above = reachable(a.flows.awaitedBy, flow.Upstream{Flow: a.draft.Name, Node: n.reader})
		a.descendants = reachable(a.draft.Children, n.reader)
	}
	r := client.Recommendation{Node: n.reader, Dataset: n.dataset, UpstreamFlow: n.writer.Flow, UpstreamNode: n.writer.Node}
	switch {
	case a.above[n.writer]:
		return r, false
	case n.writer.Flow == a.draft.Name:
		r.After = n.writer.Node
		return r, !a.descendants[r.After]
	}
	window := a.windows[n.writer.Flow]
	for _, node := range a.draft.Nodes {
		if d := node.Dependency; d != nil && d.Upstream() == n.writer && d.Over.Window == cmp.Or(window, flow.SameDay) && node.If == nil && !a.descendants[node.Name] {
			r.After = node.Name
			return r, true
		}
	}
	r.After, r.Dependency = a.plan(n.writer), &flow.Wait{Upstream: n.writer, Over: window}
	return r, true
}

// plan names the dependency node that is to wait for a writer.
func (a *adviser) plan(writer flow.Upstream) string {
	if name, ok := a.planned[writer]; ok {
		return name
	}
	const suffixRoom = 5
	stem := fmt.Sprintf("%.*s", flow.MaxNameLength-suffixRoom, "wait_"+writer.Flow+"_"+writer.Node)
	name := stem
	for i := 2; a.taken[name] || a.draft.Node(name) != nil; i++ {
		name = fmt.Sprint(stem, "_", i)
	}
	a.planned[writer], a.taken[name] = name, true
	return name
}

// Choose returns the recommendations that match a filter and can be applied
// together. Of two nodes that each read what the other writes, only the first waits.
func Choose(draft *flow.Definition, all []client.Recommendation, which client.RecommendationFilter) []client.Recommendation {
	matches := func(wanted, value string) bool { return wanted == "" || wanted == value }
	chosen, added := []client.Recommendation{}, map[string][]string{}
	children := func(name string) []string { return slices.Concat(draft.Children(name), added[name]) }
	var reader string
	var descendants map[string]bool
	for _, r := range all {
		if !matches(which.Node, r.Node) || !matches(which.Dataset, r.Dataset) ||
			!matches(which.UpstreamFlow, r.UpstreamFlow) || !matches(which.UpstreamNode, r.UpstreamNode) {
			continue
		}
		if r.Node != reader {
			reader, descendants = r.Node, reachable(children, r.Node)
		}
		if !descendants[r.After] {
			chosen, added[r.After] = append(chosen, r), append(added[r.After], r.Node)
		}
	}
	return chosen
}
