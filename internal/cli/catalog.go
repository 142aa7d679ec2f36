package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/flow"
)

type catalogCommands struct {
	Dataset datasetCmd `cmd:"" group:"Records" help:"See who writes and who reads a table."`
	Lineage lineageCmd `cmd:"" group:"Records" help:"Draw what feeds a table, and what it feeds."`
	Graph   graphCmd   `cmd:"" group:"Records" help:"Draw a flow's nodes, and the flows above and below it."`
}

// warn prints the statements of a flow whose tables are not known.
func (c *console) warn(flow string, warnings []client.Warning) {
	for _, w := range warnings {
		c.notef("warning: flow %s, node %s, line %d of %s: %s", flow, w.Node, w.Line, w.Field, w.Message)
	}
}

type lineageCmd struct {
	Dataset string `arg:"" help:"schema.table or connection:schema.table."`
	Up      bool   `help:"Only what feeds it." xor:"direction"`
	Down    bool   `help:"Only what it feeds." xor:"direction"`
	Depth   int    `help:"Follow at most this many nodes in a row." placeholder:"N"`
	Mermaid bool   `help:"Print a Mermaid flowchart."`
}

func (c *lineageCmd) Run(ctx context.Context, s *session) error {
	q := client.LineageQuery{Depth: c.Depth}
	if c.Up {
		q.Direction = client.Up
	} else if c.Down {
		q.Direction = client.Down
	}
	l, err := s.Lineage(ctx, c.Dataset, q)
	if err != nil {
		return err
	}
	if l.Truncated {
		defer s.notef("These are only the nearest steps. Ask about a table further on for the rest.")
	}
	root := tableShape(l, l.Dataset)
	if c.Mermaid {
		return s.result(l, lineageDrawing(l, slices.Concat(l.Upstream, l.Downstream)).mermaid(root))
	}
	var text string
	if !c.Down {
		text += "Upstream:\n" + lineageDrawing(l, l.Upstream).reversed().tree(root)
	}
	if !c.Down && !c.Up {
		text += "\n"
	}
	if !c.Up {
		text += "Downstream:\n" + lineageDrawing(l, l.Downstream).tree(root)
	}
	return s.result(l, text)
}

func tableShape(l client.Lineage, name string) shape {
	table := shape{outline: cylinder, name: name}
	if f, written := l.Freshness[name]; written {
		table.note = "written " + when(&f.WrittenAt)
		if bizdate := day(f.Bizdate); bizdate != "" {
			table.note = "bizdate " + bizdate + ", " + table.note
		}
	}
	return table
}

func lineageDrawing(l client.Lineage, steps []client.LineageStep) (d drawing) {
	for _, step := range steps {
		actor := shape{outline: box, name: actorName(step.Flow, step.Node, step.Namespace, step.Job)}
		for _, name := range step.Reads {
			d = append(d, arrow{from: tableShape(l, name), to: actor})
		}
		for _, name := range step.Writes {
			d = append(d, arrow{from: actor, to: tableShape(l, name)})
		}
	}
	return d
}

type graphCmd struct {
	Flow    string `arg:"" help:"The flow's name."`
	Draft   bool   `help:"Draw the draft, even if a version is published."`
	Mermaid bool   `help:"Print a Mermaid flowchart."`
}

func (c *graphCmd) Run(ctx context.Context, s *session) error {
	return s.show(func(g client.Graph) string {
		root := shape{outline: stadium, name: g.Flow}
		if g.Draft {
			root.note = "draft"
		}
		nodes, above, below := nodeDrawing(root, g.Nodes), linkDrawing(root, g.Upstream), linkDrawing(root, g.Downstream)
		if c.Mermaid {
			return slices.Concat(above, nodes, below).mermaid(root)
		}
		text := nodes.tree(root)
		if len(above) > 0 {
			text += "\nUpstream:\n" + above.reversed().tree(root)
		}
		if len(below) > 0 {
			text += "\nDownstream:\n" + below.tree(root)
		}
		return text
	})(s.Graph(ctx, c.Flow, c.Draft))
}

func nodeDrawing(flow shape, nodes []client.GraphNode) (d drawing) {
	shapes := map[string]shape{}
	for _, n := range nodes {
		node := shape{outline: box, name: n.Name, note: n.Kind}
		if n.WaitsFor != nil {
			node.note += " on " + n.WaitsFor.String()
		}
		if shapes[n.Name] = node; len(n.After) == 0 {
			d = append(d, arrow{from: flow, to: node})
		}
		for _, name := range n.After {
			d = append(d, arrow{from: shapes[name], to: node})
		}
	}
	return d
}

func linkDrawing(root shape, links []client.FlowLink) (d drawing) {
	flow := func(name string) shape {
		if name == root.name {
			return root
		}
		return shape{outline: stadium, name: name}
	}
	for _, l := range links {
		link := arrow{from: flow(l.UpstreamFlow), to: flow(l.Flow)}
		if l.UpstreamNode != "" {
			link.label = "by " + l.UpstreamFlow + "." + l.UpstreamNode
		}
		d = append(d, link)
	}
	return d
}

var recommendationView = view[client.Recommendation]{
	[]string{"NODE", "READS", "WRITTEN BY", "ADD"},
	func(r client.Recommendation) []string {
		add := "after: [" + r.After + "]"
		if d := r.Dependency; d != nil {
			add += fmt.Sprintf(", a new node with dependency: {flow: %s, node: %s, over: %s}", d.Flow, d.Node, cmp.Or(d.Over, flow.SameDay))
		}
		return []string{r.Node, r.Dataset, r.UpstreamFlow + "." + r.UpstreamNode, add}
	},
}

type flowRecommendCmd struct {
	named
	Apply bool `help:"Add them all to the draft."`
}

func (c *flowRecommendCmd) Run(ctx context.Context, s *session) error {
	describe := func(items []client.Recommendation, then string) string {
		if len(items) == 0 {
			return "Nothing to recommend.\n"
		}
		return recommendationView.table(items) + fmt.Sprintf(then, oneLine(c.Name)) + "\n"
	}
	if c.Apply {
		return s.show(func(a client.Applied) string {
			return describe(a.Items, "Added to the draft. `sluice flow show %s --draft` prints it, and `sluice flow publish %[1]s` publishes it.")
		})(s.ApplyRecommendations(ctx, c.Name, client.RecommendationFilter{}))
	}
	return s.show(func(p client.Page[client.Recommendation]) string {
		return describe(p.Items, "`sluice flow recommend %s --apply` adds them to the draft.")
	})(gather(ctx, listFlags{All: true}, narrowed(s.Recommendations, c.Name)))
}
