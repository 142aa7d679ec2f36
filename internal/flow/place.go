package flow

import (
	"cmp"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v4"
)

// place is a value in the file together with the way to it, which an alias
// makes different at each use. The nil place is a field that was left out.
type place struct {
	value  *yaml.Node // never an alias
	key    *yaml.Node // nil for the root and for an item of a list
	index  int
	parent *place
	fields map[string]*place // filled in as a mapping is decoded
	items  []*place          // and as a list is
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func (p *place) field(keys ...string) *place {
	for _, key := range keys {
		if p == nil {
			break
		}
		p = p.fields[key]
	}
	return p
}

func (p *place) item(i int) *place {
	if p == nil || i >= len(p.items) {
		return nil
	}
	return p.items[i]
}

// name is the place of the key itself, for faults in a name or of a whole entry.
func (p *place) name() *place {
	if p == nil || p.key == nil {
		return p
	}
	return &place{value: p.key, key: p.key, parent: p.parent}
}

// label is what a message calls the place.
func (p *place) label() string {
	switch {
	case p.parent == nil:
		return "the flow"
	case p.key == nil:
		return "an item of " + p.parent.label()
	}
	return quote(p.key.Value)
}

func (p *place) path() string {
	switch {
	case p.parent == nil:
		return ""
	case p.key == nil:
		return fmt.Sprintf("%s[%d]", p.parent.path(), p.index)
	case p.parent.parent == nil:
		return clip(p.key.Value)
	}
	return p.parent.path() + "." + clip(p.key.Value)
}

// maxProblems is as many as anyone reads, and bounds the work on a hopeless file.
const maxProblems = 100

// report gathers the problems of one file.
type report struct {
	problems Problems
	cut      bool // there were more than maxProblems, so looking for others is pointless
	// faulty is the values already complained of. They decode as zero, and a
	// second complaint about that would only mislead.
	faulty map[*yaml.Node]bool
}

// add records a problem, unless the place is absent or has one already.
func (r *report) add(p *place, message, hint string) {
	if !r.sound(p) {
		return
	}
	r.excuse(p)
	r.addAt(p, positionOf(p.value), message, hint)
}

// excuse spares a place any further complaint.
func (r *report) excuse(p *place) {
	if r.faulty == nil {
		r.faulty = map[*yaml.Node]bool{}
	}
	r.faulty[p.value] = true
}

// addAt records one of possibly several problems of a place.
func (r *report) addAt(p *place, at position, message, hint string) {
	if r.cut || slices.ContainsFunc(r.problems, func(q Problem) bool { // met before, through an alias
		return q.Line == at.line && q.Column == at.column && q.Message == message
	}) {
		return
	}
	if r.cut = len(r.problems) == maxProblems; !r.cut {
		r.problems = append(r.problems, Problem{at.line, at.column, p.path(), message, hint})
	}
}

func (r *report) sound(p *place) bool { return p != nil && !r.faulty[p.value] }

// err gives the problems in file order, or nil.
func (r *report) err() error {
	if len(r.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(r.problems, func(a, b Problem) int {
		return cmp.Or(a.Line-b.Line, a.Column-b.Column)
	})
	if !r.cut {
		return r.problems
	}
	last := r.problems[len(r.problems)-1]
	return append(r.problems, refusal(position{last.Line, last.Column},
		fmt.Sprintf("there are more than %d problems", maxProblems), "fix these to see the rest")...)
}

// refusal is a fault that stops the file from being read any further.
func refusal(at position, message, hint string) Problems {
	return Problems{{Line: at.line, Column: at.column, Message: message, Hint: hint}}
}

// clip keeps a huge value from making a huge message.
func clip(s string) string {
	if short := fmt.Sprintf("%.200s", s); len(short) < len(s) {
		return short + "…"
	}
	return s
}

func quote(s string) string { return fmt.Sprintf("%q", clip(s)) }
