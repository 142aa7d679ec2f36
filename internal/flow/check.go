package flow

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/slot"
)

const namePattern = `^[\p{L}\p{Nd}_-][\p{L}\p{M}\p{Nd}_-]*$` // many scripts write vowels as marks

var (
	validName   = regexp.MustCompile(namePattern)
	validSecret = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// check applies the rules that a field's type alone cannot.
func (f *file) check() {
	f.checkName(f.root.field("name"), "flow name", f.def.Name)
	f.checkTimes()
	f.checkSubscribe()
	for _, n := range f.def.Nodes {
		p := f.placeOf(n)
		f.checkName(p.name(), "node name", n.Name)
		f.checkKind(p, n)
		f.checkUpstream(p, n)
		f.checkTrigger(p, n)
		f.checkEvery(p, n)
		f.checkDependency(p, n)
		f.checkDatasets(p.field("reads"), n.Reads)
		f.checkDatasets(p.field("writes"), n.Writes)
	}
	f.checkCycles()
	f.checkVariables()
}

func (f *file) placeOf(n *Node) *place { return f.root.field("nodes", n.Name) }

// ValidName reports whether a name is fit for a flow, a node, or anything that a flow file refers to.
func ValidName(name string) bool {
	return utf8.RuneCountInString(name) <= MaxNameLength && validName.MatchString(name)
}

// ValidSecret reports whether a name is fit for a secret, which becomes an environment variable.
func ValidSecret(name string) bool {
	return len(name) <= MaxNameLength && validSecret.MatchString(name)
}

func (f *file) checkName(p *place, what, name string) {
	if length := utf8.RuneCountInString(name); length > MaxNameLength {
		f.add(p, fmt.Sprintf("the %s has %d characters, over the limit of %d", what, length, MaxNameLength), "shorten it")
	} else if !validName.MatchString(name) {
		f.add(p, fmt.Sprintf("invalid %s %s", what, quote(name)), "use only letters, digits, _ and -")
	}
}

func (f *file) checkTimes() {
	var err error
	if f.def.zone, err = slot.LoadZone(f.def.Timezone); err != nil {
		f.add(f.root.field("timezone"), clip(err.Error()), "write an IANA name such as Asia/Shanghai or UTC")
	}
	p, s := f.root.field("schedule"), f.def.Schedule
	if s == nil {
		return
	}
	if isNull(p.value) {
		f.add(p, `"schedule" is empty`, `write {cron: "0 2 * * *"}, or leave it out`)
	}
	if !s.Start.IsZero() && !s.End.IsZero() && s.Start.Compare(s.End) > 0 {
		f.add(p.field("end"), fmt.Sprintf("the period ends on %s, before its start on %s", s.End, s.Start), "swap or correct the dates")
	}
}

func (f *file) checkKind(p *place, n *Node) {
	if tasks := n.tasks(); len(tasks) > 1 {
		first, second := tasks[0].kind(), tasks[1].kind()
		f.add(p.field(string(second)).name(), fmt.Sprintf("the node has both %q and %q", first, second), "split it into two nodes, one after the other")
	}
	if n.Name == string(KindTrigger) && len(p.fields) == 0 {
		f.add(p.name(), `a node named "trigger" that does nothing would not wait`, "indent it under the node that is to wait")
	}
	if len(n.Secrets) > 0 && p.field(string(KindShell)) == nil {
		f.add(p.field("secrets").name(), `only a shell node takes "secrets"`, "remove it; a connection uses the owner's stored credentials")
	}
	if pool := p.field("pool"); pool != nil && f.sound(pool) {
		switch {
		case !n.Kind().Executes():
			f.add(pool.name(), `only a node that a worker executes takes "pool"`, "remove it; waiting takes no worker")
		case !ValidName(n.Pool):
			f.add(pool, "the pool "+quote(n.Pool)+" is no valid name", "use letters, digits, _ and -, at most 64 characters")
		}
	}
	for i, name := range n.Secrets {
		if !ValidSecret(name) {
			f.add(p.field("secrets").item(i), "the secret "+quote(name)+" cannot be an environment variable", "use ASCII letters, digits and _, and start with a letter")
		}
	}
}

func (f *file) checkUpstream(p *place, n *Node) {
	for i, name := range n.After {
		if f.def.Node(name) == nil {
			meant := f.nearest(name, maps.Keys(f.def.graph.vertices))
			f.add(p.field("after").item(i), "unknown node "+quote(name), didYouMean(meant, "name a node of this flow"))
		}
	}
	if after := p.field("after"); n.Join == JoinAny && len(n.After) == 0 && (after == nil || f.sound(after)) {
		f.add(p.field("join"), "join: any has no upstream to join", `list the branches in "after", or remove it`)
	}
}

func (f *file) checkTrigger(p *place, n *Node) {
	id := p.field("trigger", "id")
	if id == nil {
		return
	}
	if strings.Contains(n.Trigger.ID, ".") {
		f.add(id, "the pinned id "+quote(n.Trigger.ID)+" has a dot", "use _ or -; ids with a dot are kept for <flow>.<node>")
	}
	f.checkName(id, "trigger id", n.Trigger.ID)
	if first := f.def.Trigger(n.TriggerID()); first != n && !strings.Contains(n.TriggerID(), ".") {
		f.add(id, fmt.Sprintf("the trigger id %s is also that of the node %s", quote(n.TriggerID()), quote(first.Name)), "give each trigger an id of its own")
	}
}

func (f *file) checkEvery(p *place, n *Node) {
	if n.Check != nil && n.Timeout > 0 && n.Check.Every >= n.Timeout {
		f.add(p.field("check", "every"), fmt.Sprintf("a check every %s never tries again within the timeout of %s", n.Check.Every, n.Timeout),
			`shorten "every" or lengthen "timeout"`)
	}
}

func (f *file) checkDatasets(p *place, names []string) {
	for i, name := range names {
		if _, err := ParseDataset(name, f.origins); err != nil {
			f.add(p.item(i), err.Error(), "write it like ods.orders or warehouse:ods.orders")
		}
	}
}

// checkCycles walks up from each node that the sort left out. Such a node
// always has such a parent, so the walk must come back on itself, or meet an
// earlier walk whose cycle is already reported.
func (f *file) checkCycles() {
	vertices := f.def.graph.vertices
	unsorted := func(name string) bool { return vertices[name] != nil && vertices[name].rank < 0 }
	visited := map[string]bool{}
	for _, n := range f.def.Nodes {
		var walk []string
		name := n.Name
		for unsorted(name) && !visited[name] {
			visited[name] = true
			walk = append(walk, name)
			after := f.def.Node(name).After
			name = after[slices.IndexFunc(after, unsorted)]
		}
		if start := slices.Index(walk, name); start >= 0 {
			first := f.def.Node(name)
			f.add(f.placeOf(first).field("after").item(slices.IndexFunc(first.After, unsorted)),
				"the nodes form a cycle: "+describeCycle(walk[start:]), `remove one of these "after" entries`)
		}
	}
}

func describeCycle(names []string) string {
	const most = 20
	shown := slices.Clone(names[:min(len(names), most)])
	if len(names) > most {
		shown = append(shown, fmt.Sprintf("%d more", len(names)-most))
	}
	return strings.Join(append(shown, names[0]), " after ")
}
