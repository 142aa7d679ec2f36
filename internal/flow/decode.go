package flow

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/sluice/sluice/internal/vars"
)

// decode fills in a Go value from a place, led by the value's type.
func (f *file) decode(p *place, into reflect.Value) {
	if p.value.Style&yaml.TaggedStyle != 0 && p.value.Tag != "!!str" {
		f.add(p, "YAML reads "+quote(p.value.Tag)+" as a tag", "put quotes around text that starts with !")
		return
	}
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	switch target := into.Addr().Interface().(type) {
	case *Nodes:
		f.decodeNodes(p, target)
	case *Script:
		f.decodeScript(p, target)
	case *Over:
		f.decodeOver(p, target)
	case *vars.Var:
		f.decodeVar(p, target)
	case *vars.Literal:
		f.decodeLiteral(p, target)
	case encoding.TextUnmarshaler:
		f.decodeText(p, target)
	default:
		f.decodeByKind(p, into)
	}
}

func (f *file) decodeByKind(p *place, into reflect.Value) {
	switch into.Kind() {
	case reflect.Struct:
		f.decodeStruct(p, into)
	case reflect.Map:
		f.decodeMap(p, into)
	case reflect.Slice:
		f.decodeList(p, into)
	case reflect.Int:
		f.decodeInt(p, into)
	case reflect.Bool:
		f.decodeBool(p, into)
	default:
		f.decodeString(p, into)
	}
}

// decodeStruct takes no value as {}, so that a bare `trigger:` is a trigger.
func (f *file) decodeStruct(p *place, into reflect.Value) {
	fields := fieldsOf(into.Type())
	names := fieldNames(fields)
	entries, ok := f.entries(p, func() string { return "its fields are " + strings.Join(names, ", ") })
	if !ok {
		return
	}
	var misspelt []string
	for _, entry := range entries {
		if !f.cut && !slices.Contains(names, entry.key.Value) {
			misspelt = append(misspelt, f.unknownField(entry, names))
		}
	}
	for _, field := range fields {
		value := into.Field(field.index)
		switch entry := p.field(field.name); {
		case entry != nil:
			f.decode(entry, value)
			f.checkField(entry, field, value)
		case field.preset != "":
			f.decode(&place{value: &yaml.Node{Kind: yaml.ScalarNode, Value: field.preset}}, value)
		case field.required && !slices.Contains(misspelt, field.name):
			f.addAt(p, positionOf(p.name().value), fmt.Sprintf("%s lacks the field %q", p.label(), field.name), "add it")
		}
	}
}

// unknownField reports a key and gives the field that it may stand for.
func (f *file) unknownField(entry *place, names []string) string {
	meant := f.meantField(entry.key.Value, names)
	hint := "the fields here are " + strings.Join(names, ", ")
	if entry.value.Anchor != "" {
		hint = "put the anchor where its value is first used"
	}
	if falseKey.MatchString(entry.key.Value) {
		meant, hint = "", retypeLayout
	}
	f.add(entry.name(), "unknown field "+entry.label(), didYouMean(meant, hint))
	return meant
}

// checkField applies the rules that a field's tags give.
func (f *file) checkField(p *place, field field, value reflect.Value) {
	switch v := value.Interface().(type) {
	case int:
		if v < field.min {
			f.add(p, fmt.Sprintf("%s is %d", p.label(), v), fmt.Sprintf("write at least %d, or leave it out", field.min))
		} else if v > field.max {
			f.add(p, fmt.Sprintf("%s is %d, over the limit of %d", p.label(), v, field.max), "write a smaller number")
		}
	case Duration:
		if v == 0 && field.preset != v.String() {
			f.add(p, p.label()+" must be longer than zero", "write a duration such as 30m, or leave it out")
		}
	case string:
		if strings.TrimSpace(v) == "" && (field.required || field.preset != "") {
			f.add(p, p.label()+" is empty", "give it a value")
		}
	default:
		if field.required && value.Kind() == reflect.Slice && value.Len() == 0 {
			f.add(p, p.label()+" is empty", "give it at least one entry")
		}
	}
}

func (f *file) decodeNodes(p *place, into *Nodes) {
	entries, _ := f.entries(p, func() string { return "write each node under its name, without a dash" })
	if len(entries) > MaxNodes {
		f.add(p, fmt.Sprintf("the flow has %d nodes, over the limit of %d", len(entries), MaxNodes), "split the flow into several")
		return
	}
	for _, entry := range entries {
		n := &Node{Name: entry.key.Value}
		f.decode(entry, reflect.ValueOf(n).Elem())
		if task := n.task(); task != nil && task.waits() && n.SlowAfter == 0 {
			n.SlowAfter = Duration(day)
		}
		*into = append(*into, n)
	}
}

func (f *file) decodeMap(p *place, into reflect.Value) {
	entries, _ := f.entries(p, func() string { return "write each as name: value, without a dash" })
	if len(entries) > 0 {
		into.Set(reflect.MakeMapWithSize(into.Type(), len(entries)))
	}
	for _, entry := range entries {
		value := reflect.New(into.Type().Elem()).Elem()
		f.decode(entry, value)
		into.SetMapIndex(reflect.ValueOf(entry.key.Value), value)
	}
}

func (f *file) decodeList(p *place, into reflect.Value) {
	if isNull(p.value) {
		return
	}
	ofText := into.Type().Elem().Kind() == reflect.String
	if p.value.Kind != yaml.SequenceNode {
		hint := "start each item with a dash"
		if ofText && p.value.Kind == yaml.ScalarNode {
			hint = "write [" + clip(p.value.Value) + "]"
		}
		f.wrongShape(p, "a list", hint)
		return
	}
	into.Grow(len(p.value.Content))
	into.SetLen(len(p.value.Content))
	seen := make(map[string]bool, into.Len())
	for i := 0; i < into.Len() && !f.cut; i++ {
		item := &place{value: resolve(p.value.Content[i]), index: i, parent: p}
		p.items = append(p.items, item)
		f.decode(item, into.Index(i))
		if !ofText {
			continue
		}
		text := into.Index(i).String()
		if strings.TrimSpace(text) == "" {
			f.add(item, item.label()+" is empty", "remove it")
		} else if seen[text] {
			f.add(item, quote(text)+" is listed twice", "remove one")
		}
		seen[text] = true
	}
}

// entries lists a mapping's own entries, then those that its merge keys add.
func (f *file) entries(p *place, hint func() string) (entries []*place, ok bool) {
	if isNull(p.value) {
		return nil, true
	}
	if p.value.Kind != yaml.MappingNode {
		f.wrongShape(p, "a mapping", hint())
		return nil, false
	}
	p.fields = make(map[string]*place, len(p.value.Content)/2)
	return f.appendEntries(nil, p, p.value), true
}

func (f *file) appendEntries(entries []*place, p *place, mapping *yaml.Node) []*place {
	var merge *place
	lines := make(map[string]int, len(mapping.Content)/2)
	for pair := range slices.Chunk(mapping.Content, 2) {
		entry := &place{key: resolve(pair[0]), value: resolve(pair[1]), parent: p}
		key := entry.key.Value
		switch {
		case entry.key.Kind != yaml.ScalarNode:
			f.add(entry.name(), "a key must be a name", "put quotes around text that starts with { or [")
			continue
		case lines[key] != 0:
			f.add(entry.name(), fmt.Sprintf("duplicate key %s, first on line %d", entry.label(), lines[key]), "remove or rename one")
			continue
		case entry.key.Tag == "!!merge":
			merge = entry
		case p.fields[key] == nil:
			p.fields[key] = entry
			entries = append(entries, entry)
		}
		lines[key] = pair[0].Line
	}
	if merge == nil {
		return entries
	}
	sources := []*yaml.Node{merge.value}
	if merge.value.Kind == yaml.SequenceNode {
		sources = merge.value.Content
	}
	for _, source := range sources {
		if source = resolve(source); source.Kind == yaml.MappingNode {
			entries = f.appendEntries(entries, p, source)
		} else {
			f.add(merge.name(), "<< merges only mappings", "write <<: *anchor, with the anchor on a mapping")
		}
	}
	return entries
}

func (f *file) wrongShape(p *place, want, hint string) {
	got := quote(p.value.Value)
	switch p.value.Kind {
	case yaml.MappingNode:
		got = "a mapping"
	case yaml.SequenceNode:
		got = "a list"
	}
	f.add(p, fmt.Sprintf("%s must be %s, not %s", p.label(), want, got), hint)
}
