package flow

import "fmt"

// ReferenceKind is a kind of thing that a deployment has and a flow may name. It is also the command that manages it.
type ReferenceKind string

// The kinds of reference.
const (
	ToCalendar   ReferenceKind = "calendar"
	ToChannel    ReferenceKind = "channel"
	ToConnection ReferenceKind = "connection"
	ToUser       ReferenceKind = "user"
)

// Reference is something of the deployment's that a flow names.
type Reference struct {
	Kind ReferenceKind
	Name string
}

// References lists what the flow names, each once.
func (d *Definition) References() (all []Reference) {
	seen := map[Reference]bool{}
	d.eachReference(nil, func(r Reference, _ *place) {
		if !seen[r] {
			seen[r], all = true, append(all, r)
		}
	})
	return all
}

// eachReference visits every mention, with its place if the root's is given.
func (d *Definition) eachReference(root *place, visit func(Reference, *place)) {
	if d.Schedule != nil && d.Schedule.Calendar != "" {
		visit(Reference{ToCalendar, d.Schedule.Calendar}, root.field("schedule", "calendar"))
	}
	for i, name := range d.Collaborators {
		visit(Reference{ToUser, name}, root.field("collaborators").item(i))
	}
	for i, rule := range d.Alerts {
		for j, name := range rule.To {
			visit(Reference{ToChannel, name}, root.field("alerts").item(i).field("to").item(j))
		}
	}
	for _, n := range d.Nodes {
		for _, q := range n.queries() {
			beside := q.field[:len(q.field)-1]
			visit(Reference{ToConnection, q.connection}, root.field("nodes", n.Name, string(n.Kind())).field(beside...).field("connection"))
		}
	}
}

// Unknown returns the Problems of a valid flow file that names things which its deployment lacks.
func Unknown(source []byte, missing map[Reference]bool) error {
	f, err := readFile(source)
	if err != nil {
		return err
	}
	f.def.eachReference(f.root, func(r Reference, p *place) {
		if !missing[r] {
			return
		}
		verb := "set"
		if r.Kind == ToUser {
			verb = "create"
		}
		f.add(p, fmt.Sprintf("there is no %s %s", r.Kind, clip(r.Name)), fmt.Sprintf("an admin adds it with `sluice %s %s %s`", r.Kind, verb, clip(r.Name)))
	})
	return f.err()
}
