package flow

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// Op is a kind of edit.
type Op string

// The edits, with the fields of Edit that each takes.
const (
	OpAdd        Op = "add"        // Kind; Node and From if wanted
	OpRemove     Op = "remove"     // Node
	OpRename     Op = "rename"     // Node, Name
	OpConnect    Op = "connect"    // From, Node; Dependency if From is to be made
	OpDisconnect Op = "disconnect" // From, Node
	OpSet        Op = "set"        // Path, Value
	OpUnset      Op = "unset"      // Path
)

// Edit is one change to a flow file.
type Edit struct {
	Op    Op       `json:"op"`
	Node  string   `json:"node"`
	From  string   `json:"from"` // a node upstream of Node
	Name  string   `json:"name"`
	Kind  Kind     `json:"kind"`
	Path  []string `json:"path"` // keys and list positions, from the top of the file
	Value *Value   `json:"value"`
	// Dependency is what From waits for, if it is a new node.
	Dependency *Wait `json:"dependency"`
}

// Wait is the fields of a new dependency node.
type Wait struct {
	Upstream
	Over Window `json:"over,omitempty" doc:"Left out for same_day."`
}

// Apply makes edits to a file that need not be valid, before or after. All
// else stays as it was typed: comments, order, blank lines and quotes. It also
// returns the name that the last edit's node has now.
func Apply(source []byte, edits ...Edit) (edited, node string, err error) {
	text, tree, err := readSource(source)
	if err != nil {
		return "", "", err
	}
	root := load(tree)
	if root.Shape != Mapping {
		return "", "", errors.New("the file is not a mapping: give it a name and nodes")
	}
	for _, e := range edits {
		if node, err = e.change(root); err != nil {
			return "", "", err
		}
	}
	// A gesture is turned down at once. A walk for each of many edits would be quadratic, so there Parse is left to tell.
	if len(edits) == 1 && edits[0].Op == OpConnect {
		if err := refuseCycle(root.At("nodes"), edits[0].From, edits[0].Node); err != nil {
			return "", "", err
		}
	}
	edited, err = rewrite(text, tree, root)
	return edited, node, err
}

func (e Edit) change(root *Value) (node string, err error) {
	nodes := root.At("nodes")
	switch {
	case e.Op == OpSet && e.Value != nil && len(e.Path) > 0 && len(e.Path) < maxDepth:
		return e.Node, root.set(e.Path, e.Value)
	case e.Op == OpUnset && len(e.Path) > 0:
		root.unset(e.Path)
		return e.Node, nil
	case e.Op == OpAdd:
		return e.add(root)
	case nodes.At(e.Node) == nil || nodes.Shape != Mapping:
		return "", fmt.Errorf("there is no node %s", quote(e.Node))
	case e.Op == OpRemove:
		nodes.unset([]string{e.Node})
		repoint(nodes, e.Node)
		return "", nil
	case e.Op == OpRename:
		return e.Name, rename(root, e.Node, e.Name)
	case e.Op == OpConnect:
		return e.Node, e.connect(nodes)
	case e.Op == OpDisconnect:
		replaceUpstream(nodes.At(e.Node), e.From)
		return e.Node, nil
	}
	return "", fmt.Errorf("the edit %s is unknown, or lacks a part", quote(string(e.Op)))
}

// blankNode has the fields that a kind of node requires, for its author to fill in.
func blankNode(kind Kind) *Value {
	blank := func(keys ...string) *Value {
		v := mapping()
		for _, key := range keys {
			v.Entries = append(v.Entries, Entry{Key: key, Value: single("")})
		}
		return v
	}
	task := map[Kind]*Value{
		KindTrigger:    blank(),
		KindShell:      single(""),
		KindSQL:        blank("connection", "script"),
		KindTransfer:   mapping(Entry{Key: "from", Value: blank("connection", "query")}, Entry{Key: "to", Value: blank("connection", "table")}),
		KindCheck:      blank("connection", "query", "expect"),
		KindDependency: blank("flow"),
	}[kind]
	if task == nil {
		return mapping()
	}
	return mapping(Entry{Key: string(kind), Value: task})
}

func (e Edit) add(root *Value) (string, error) {
	if !slices.Contains(Kinds, e.Kind) {
		return "", fmt.Errorf("%s is no type of node", quote(string(e.Kind)))
	}
	name := cmp.Or(e.Node, numbered(root.At("nodes"), string(e.Kind)))
	if err := checkNewName(root.At("nodes"), name); err != nil {
		return "", err
	}
	if err := root.set([]string{"nodes", name}, blankNode(e.Kind)); err != nil || e.From == "" {
		return name, err
	}
	return name, connect(root.At("nodes"), e.From, name)
}

func (e Edit) connect(nodes *Value) error {
	if on := e.Dependency; on != nil && nodes.At(e.From) == nil {
		if err := checkNewName(nodes, e.From); err != nil {
			return err
		}
		wait := blankNode(KindDependency)
		wait.At(string(KindDependency)).put("flow", single(on.Flow))
		if on.Node != "" {
			wait.At(string(KindDependency)).put("node", single(on.Node))
		}
		if on.Over != "" {
			wait.At(string(KindDependency)).put("over", single(string(on.Over)))
		}
		nodes.Entries = slices.Insert(nodes.Entries, nodes.index(e.Node), Entry{Key: e.From, Value: wait})
	}
	return connect(nodes, e.From, e.Node)
}

func numbered(nodes *Value, stem string) string {
	for n := 1; ; n++ {
		if name := stem + "_" + strconv.Itoa(n); nodes.At(name) == nil {
			return name
		}
	}
}

func checkNewName(nodes *Value, name string) error {
	if !ValidName(name) {
		return fmt.Errorf("%s cannot name a node: use up to %d letters, digits, _ and -", quote(name), MaxNameLength)
	}
	if nodes.At(name) != nil {
		return fmt.Errorf("there is a node %s already: choose another name", quote(name))
	}
	return nil
}

func rename(root *Value, old, name string) error {
	nodes := root.At("nodes")
	if old == name {
		return nil
	}
	if err := checkNewName(nodes, name); err != nil {
		return err
	}
	entry := &nodes.Entries[nodes.index(old)]
	entry.Key, entry.was = name, cmp.Or(entry.was, old)
	repoint(nodes, old, name)
	for _, n := range nodes.Entries { // a dependency on the flow's own earlier slots
		on := n.Value.At(string(KindDependency))
		if on.At("flow").String() == root.At("name").String() && on.At("node").String() == old {
			on.put("node", single(name))
		}
	}
	return nil
}

func repoint(nodes *Value, old string, names ...string) {
	for _, n := range nodes.Entries {
		replaceUpstream(n.Value, old, names...)
	}
}

func replaceUpstream(node *Value, old string, names ...string) {
	after := node.At("after").Texts()
	if i := slices.Index(after, old); i >= 0 {
		setUpstream(node, slices.Replace(after, i, i+1, names...))
	}
}

func setUpstream(node *Value, after []string) {
	switch {
	case len(after) == 0:
		node.unset([]string{"after"})
	case node.At("after") == nil:
		*node = *mapping(slices.Insert(node.Entries, 0, Entry{Key: "after", Value: list(after...)})...)
	default:
		node.put("after", list(after...))
	}
}

func connect(nodes *Value, from, to string) error {
	if nodes.At(from) == nil {
		return fmt.Errorf("there is no node %s", quote(from))
	}
	node := nodes.At(to)
	if err := node.open(to); err != nil {
		return err
	}
	if after := node.At("after").Texts(); !slices.Contains(after, from) {
		setUpstream(node, append(after, from))
	}
	return nil
}

func refuseCycle(nodes *Value, from, to string) error {
	unvisited := nodes.byKey()
	for upstream := []string{from}; len(upstream) > 0; upstream = upstream[1:] {
		if upstream[0] == to {
			return fmt.Errorf("%s cannot run after %s: that would make a cycle", quote(to), quote(from))
		}
		upstream = append(upstream, unvisited[upstream[0]].At("after").Texts()...)
		delete(unvisited, upstream[0])
	}
	return nil
}

// Blank is the file that a new flow starts from.
func Blank(name string) string { return "name: " + printer{}.key(name) + "\nnodes: {}\n" }
