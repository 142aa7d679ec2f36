package flow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/sluice/sluice/internal/sqltext"
	"github.com/sluice/sluice/internal/vars"
)

// scope is the variables that one node sees.
type scope struct {
	*flowScope
	*vertex
	place *place
	known vars.Set // the node's own vars, and the outputs looked up so far
}

func (s *scope) check() {
	for name, p := range s.declared(s.place.field("vars")) {
		s.checkOwnVar(p, name)
		s.known[name] = s.valueOf(p, s.node.Vars[name])
	}
	for i, name := range s.node.Secrets {
		_, inFlow := s.values[name]
		if _, own := s.node.Vars[name]; inFlow || own || len(s.upstreamGivers(name)) > 0 {
			s.shadows(s.place.field("secrets").item(i), "secret", name, "a variable")
		}
	}
	if p := s.place.field("if"); s.sound(p) {
		s.checkCondition(p)
	}
	if p := s.place.field("check", "expect"); s.sound(p) {
		// A name that is no variable may be a column, which only a run can tell.
		for _, name := range s.node.Check.Expect.Names() {
			s.lookup(p, name)
		}
	}
	for _, q := range s.node.queries() {
		if p := s.place.field(string(s.node.Kind())).field(q.field...); s.sound(p) {
			s.checkSQL(p, string(q.text), s.origins[q.connection].Dialect)
		}
	}
}

func (s *scope) checkOwnVar(p *place, name string) {
	if _, ok := s.def.Params[name]; ok {
		s.shadows(p, "var", name, "a param")
	} else if _, ok := s.node.Outputs[name]; ok {
		s.shadows(p, "var", name, "an output of the same node")
	} else if givers := s.upstreamGivers(name); len(givers) > 0 {
		s.shadows(p, "var", name, "an output of the upstream node "+quote(givers[0].node.Name))
	}
}

func (s *scope) checkCondition(p *place) {
	types := map[string]vars.Type{}
	typed := true
	for _, name := range s.node.If.Names() {
		value, known := s.lookup(p, name)
		if !known {
			s.addAt(p, positionOf(p.value), "unknown variable "+quote(name), s.hintFor(name))
		}
		types[name] = value.Type
		typed = typed && value.Type != ""
	}
	if !typed {
		return
	}
	if err := s.node.If.Check(types); err != nil {
		s.add(p, clip(err.Error()), "write a comparison between values of one type, such as rows > 0")
	}
}

func (s *scope) checkSQL(p *place, script string, dialect sqltext.Dialect) {
	problems := sqltext.Check(script, dialect, func(name string) (known, bound bool) {
		value, known := s.lookup(p, name)
		return known, value.Bound
	})
	for _, problem := range problems[:min(len(problems), maxProblems+1)] {
		if s.cut {
			return
		}
		message, hint := clip(problem.Message), clip(problem.Hint)
		if _, known := s.lookup(p, problem.Name); !known && vars.CheckName(problem.Name) == nil {
			hint = s.hintFor(problem.Name)
		}
		// An included file has become one quoted line.
		if p.value.Style&yaml.DoubleQuotedStyle != 0 && problem.Line > 1 {
			message += fmt.Sprintf(", on line %d of the script", problem.Line)
		}
		s.addAt(p, s.locate(p, script, problem), message, hint)
	}
}

// locate finds a problem's ${name} in the file. Quoting and folding change a
// script's lines but not the order of its uses, so it counts those.
func (s *scope) locate(p *place, script string, problem sqltext.Problem) position {
	use := "${" + problem.Name
	lineStart := newCursor(script).offsetOf(position{problem.Line, 1})
	line, _, _ := strings.Cut(script[lineStart:], "\n")
	if strings.Contains(line, use+"}") {
		use += "}"
	}
	at := positionOf(p.value)
	if !strings.Contains(line, use) {
		if p.value.Style&yaml.LiteralStyle != 0 {
			return position{at.line + problem.Line, 1}
		}
		return at
	}
	offset := s.source.offsetOf(at)
	for range strings.Count(script[:lineStart], use) + 1 {
		i := strings.Index(s.source.text[offset:], use)
		if i < 0 {
			return at // it was written with escapes
		}
		offset += i + len(use)
	}
	return s.source.positionOf(offset - len(use))
}

// lookup resolves a name that the node uses at p, and reports an output that
// could come from either of two nodes.
func (s *scope) lookup(p *place, name string) (value vars.Value, known bool) {
	if value, ok := s.known[name]; ok {
		return value, true
	}
	if value, ok := s.values[name]; ok {
		return value, true
	}
	givers := s.upstreamGivers(name)
	if len(givers) == 0 {
		return vars.Value{}, false
	}
	if s.rank >= 0 {
		s.checkRivals(p, name, s.def.graph.latest(givers))
	}
	s.known[name] = declaredValue(givers[len(givers)-1].node.Outputs[name])
	return s.known[name], true
}

// upstreamGivers lists the ancestors that declare an output. On or below a
// cycle nobody can say which those are, so any other node will do.
func (s *scope) upstreamGivers(name string) []*vertex {
	return slices.DeleteFunc(slices.Clone(s.givers[name]), func(v *vertex) bool {
		return v == s.vertex || s.rank >= 0 && (v.rank < 0 || !s.ancestors.has(v.rank))
	})
}

func (s *scope) checkRivals(p *place, name string, rivals []*vertex) {
	if len(rivals) < 2 {
		return
	}
	both := func(other *vertex) string {
		return fmt.Sprintf("the output %s comes from both %s and %s", quote(name), quote(other.node.Name), quote(rivals[0].node.Name))
	}
	if s.def.graph.meeting(rivals, s.vertex).Join != JoinAny {
		s.addAt(p, positionOf(p.value), both(rivals[1]), "rename one, put one after the other, or merge them with join: any")
		return
	}
	for _, other := range rivals[1:] {
		if a, b := other.node.Outputs[name].Type, rivals[0].node.Outputs[name].Type; a != b && a != "" && b != "" {
			s.addAt(p, positionOf(p.value), fmt.Sprintf("%s, as %s and as %s", both(other), a, b), "give both the same type")
			return
		}
	}
}

// hintFor says what to do about a name that the node does not see.
func (s *scope) hintFor(name string) string {
	if givers := s.givers[name]; len(givers) > 0 {
		if givers[0] == s.vertex {
			return "a node's outputs are visible only to the nodes below it"
		}
		return fmt.Sprintf(`it is an output of %s, which is not upstream; add that node to "after"`, quote(givers[0].node.Name))
	}
	if s.cut {
		return ""
	}
	names := slices.Collect(maps.Keys(s.values))
	names = slices.AppendSeq(names, maps.Keys(s.node.Vars))
	names = slices.AppendSeq(names, maps.Keys(s.givers))
	return didYouMean(s.nearest(name, slices.Values(names)), `declare it in "vars", "params" or an upstream node's "outputs"`)
}

// latest keeps, of vertices in rank order, those that are above no other, last first.
func (g *graph) latest(vertices []*vertex) []*vertex {
	var latest []*vertex
	above := newNodeSet(len(g.order))
	for _, v := range slices.Backward(vertices) {
		if !above.has(v.rank) {
			latest = append(latest, v)
			above.addAll(v.ancestors)
		}
	}
	return latest
}

// meeting is the first node on the way down to user that has all the rivals,
// which latest gave, among its ancestors.
func (g *graph) meeting(rivals []*vertex, user *vertex) *Node {
	all := newNodeSet(len(g.order))
	for _, v := range rivals {
		all.add(v.rank)
	}
	for rank := rivals[0].rank + 1; rank < user.rank; rank++ {
		if n := g.order[rank]; user.ancestors.has(rank) && g.vertices[n.Name].ancestors.hasAll(all) {
			return n
		}
	}
	return user.node
}
