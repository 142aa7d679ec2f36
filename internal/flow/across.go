package flow

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/invopop/jsonschema"
	"go.yaml.in/yaml/v4"

	"github.com/sluice/sluice/internal/slot"
)

// Upstream names another flow, or one of its nodes.
type Upstream struct {
	Flow string `json:"flow" doc:"The upstream flow."`
	Node string `json:"node,omitempty" doc:"One of its nodes. The whole flow if left out."`
}

// String is flow or flow.node.
func (u Upstream) String() string {
	if u.Node == "" {
		return u.Flow
	}
	return u.Flow + "." + u.Node
}

// Subscribe starts a flow when others have succeeded.
type Subscribe struct {
	To  []Upstream `json:"to" jsonschema:"minItems=1" doc:"All of these must succeed."`
	Per Per        `json:"per" jsonschema:"default=day" doc:"day: one instance per bizdate. slot: one per slot of the first upstream."`
}

// Per says how many instances a subscriber has.
type Per string

// The rhythms of a subscriber.
const (
	PerDay  Per = "day"
	PerSlot Per = "slot"
)

// Dependency waits for slots of another flow, or for earlier slots of its own.
type Dependency struct {
	Flow string `json:"flow" doc:"The upstream flow, which may be this one."`
	Node string `json:"node,omitempty" doc:"One of its nodes. The whole flow if left out."`
	Over Over   `json:"over" jsonschema:"default=same_day" doc:"Which of its slots."`
	Need Need   `json:"need" jsonschema:"default=all" doc:"all: every one of those slots must succeed. any: one must."`
}

func (*Dependency) kind() Kind       { return KindDependency }
func (*Dependency) waits() bool      { return true }
func (*Dependency) queries() []query { return nil }

// Upstream returns what the dependency waits for.
func (d *Dependency) Upstream() Upstream { return Upstream{d.Flow, d.Node} }

// ReachesOwnDay reports whether the window may hold the instance's own bizdate.
func (d *Dependency) ReachesOwnDay() bool {
	first, last := d.Over.Days.Around(anyDay)
	return first.Compare(anyDay) <= 0 && last.Compare(anyDay) >= 0
}

// anyDay stands for a bizdate where only the distance from it matters.
var anyDay = slot.Date{Year: 2001, Month: time.July, Day: 15}

// Need says how many of a window's slots must succeed.
type Need string

// The needs.
const (
	NeedAll Need = "all"
	NeedAny Need = "any"
)

// Window is a choice of upstream slots that has a name.
type Window string

// The named windows.
const (
	SameDay      Window = "same_day"
	SameSlot     Window = "same_slot"
	PreviousSlot Window = "previous_slot"
	Latest       Window = "latest"
)

// Over is a named window, or else a range of bizdates.
type Over struct {
	Window Window
	Days   Days
}

// Days is a range of bizdates relative to an instance's own, inclusive.
type Days struct {
	From slot.Shift `json:"from" doc:"The first bizdate, such as -6d."`
	To   slot.Shift `json:"to" doc:"The last bizdate, such as 0d."`
}

// Around returns the range for a bizdate.
func (d Days) Around(bizdate slot.Date) (first, last slot.Date) {
	noon := bizdate.Start(time.UTC).Add(day / 2)
	return slot.DateOf(d.From.Apply(noon)), slot.DateOf(d.To.Apply(noon))
}

// MarshalJSON writes it as a file does.
func (o Over) MarshalJSON() ([]byte, error) {
	if o.Window != "" {
		return json.Marshal(o.Window)
	}
	return json.Marshal(o.Days)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (o *Over) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &o.Window)
	}
	return json.Unmarshal(data, &o.Days)
}

func (f *file) decodeOver(p *place, into *Over) {
	if p.value.Kind == yaml.MappingNode {
		f.decode(p, reflect.ValueOf(&into.Days).Elem())
	} else {
		f.decode(p, reflect.ValueOf(&into.Window).Elem())
	}
}

func overSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Default: SameDay, OneOf: []*jsonschema.Schema{specialSchema(reflect.TypeFor[Window]()), schemaOf[Days]()}}
}

// Upstreams returns what the flow subscribes to or depends on in other flows, each once.
func (d *Definition) Upstreams() []Upstream { return slices.Clip(d.graph.upstreams) }

// DependsOnItself reports whether a node waits for earlier slots of its own flow.
func (d *Definition) DependsOnItself() bool { return d.graph.dependsOnItself }

// Rhythm returns the flow whose slots a subscriber per slot has, or "".
func (d *Definition) Rhythm() string {
	if d.Subscribe == nil || d.Subscribe.Per != PerSlot || len(d.Subscribe.To) == 0 {
		return ""
	}
	return d.Subscribe.To[0].Flow
}

// Fits reports why the flow cannot wait for a node of an upstream, or with "" for the whole of it.
func (d *Definition) Fits(upstream *Definition, node string) error {
	switch {
	case node != "" && upstream.Node(node) == nil:
		return fmt.Errorf("flow %s waits for the node %s, which flow %s does not have", d.Name, node, upstream.Name)
	case d.Rhythm() != upstream.Name:
		return nil
	case d.Timezone != upstream.Timezone:
		return fmt.Errorf("flow %s has the slots of flow %s, so it needs the same timezone, %s", d.Name, upstream.Name, upstream.Timezone)
	case d.BizdateShift.String() != "-1d" && !d.BizdateShift.Equal(upstream.BizdateShift) && upstream.Rhythm() == "":
		return fmt.Errorf("flow %s has the slots of flow %s with their bizdates, so leave its bizdate_shift out", d.Name, upstream.Name)
	}
	return nil
}

func (d *Definition) linkFlows() {
	g, seen := d.graph, map[Upstream]bool{}
	var all []Upstream
	if d.Subscribe != nil {
		all = slices.Clone(d.Subscribe.To)
	}
	for _, n := range d.Nodes {
		if n.Dependency != nil {
			all = append(all, n.Dependency.Upstream())
		}
	}
	for _, u := range all {
		if u.Flow == d.Name {
			g.dependsOnItself = true
		} else if !seen[u] {
			seen[u], g.upstreams = true, append(g.upstreams, u)
		}
	}
}

func (f *file) checkSubscribe() {
	p, s := f.root.field("subscribe"), f.def.Subscribe
	if s == nil {
		return
	}
	if f.def.Schedule != nil {
		f.add(p.name(), `the flow has both "schedule" and "subscribe"`, "keep one; a scheduled flow waits for another with a dependency node")
	}
	for i, u := range s.To {
		if item := p.field("to").item(i); u.Flow == f.def.Name {
			f.add(item, "a flow cannot subscribe to itself", "use a dependency node with over: previous_slot")
		} else {
			f.checkUpstreamName(item, u)
		}
	}
}

func (f *file) checkUpstreamName(p *place, u Upstream) {
	if u.Flow != "" {
		f.checkName(p.field("flow"), "flow name", u.Flow)
	}
	if u.Node != "" {
		f.checkName(p.field("node"), "node name", u.Node)
	}
}

func (f *file) checkDependency(p *place, n *Node) {
	d := n.Dependency
	if d == nil {
		return
	}
	p = p.field(string(KindDependency))
	f.checkUpstreamName(p, d.Upstream())
	first, last := d.Over.Days.Around(anyDay)
	if first.Compare(last) > 0 {
		f.add(p.field("over"), fmt.Sprintf("the window from %s to %s is empty", d.Over.Days.From, d.Over.Days.To), "write the earlier first, as in {from: -6d, to: 0d}")
	}
	if d.Flow != f.def.Name {
		return
	}
	if d.Node != "" && f.def.Node(d.Node) == nil {
		f.add(p.field("node"), "unknown node "+quote(d.Node), "name a node of this flow")
	}
	if over := p.field("over"); over != nil && !f.sound(over) {
		return
	}
	daily := f.def.Rhythm() == "" && (f.def.Schedule == nil || f.def.Schedule.Cron == nil)
	if w := d.Over.Window; w == SameSlot || w == Latest || (w == SameDay && daily) || (w == "" && (first.Compare(anyDay) > 0 || (daily && first == anyDay))) {
		f.add(p, "a flow can depend only on its own earlier slots", "write over: previous_slot")
	}
}
