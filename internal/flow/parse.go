package flow

import (
	"reflect"

	"github.com/sluice/sluice/internal/sqltext"
)

// Parse reads and checks a flow file, YAML or JSON, and fills in its defaults.
// The error is Problems.
func Parse(source []byte) (*Definition, error) { return ParseFor(source, nil) }

// ParseFor is Parse for a deployment. SQL on one of its connections is checked as that database will read it.
func ParseFor(source []byte, origins sqltext.Origins) (*Definition, error) {
	f, err := readFile(source)
	if err != nil {
		return nil, err
	}
	f.origins = origins
	for _, include := range f.includes {
		f.add(include, "{file: ...} is read by the command line only",
			"send the flow with `sluice apply`, or put the text here")
	}
	if !f.cut {
		f.def.link()
		f.check()
	}
	if err := f.err(); err != nil {
		return nil, err
	}
	return f.def, nil
}

// file is a flow file on its way to being a Definition.
type file struct {
	report
	source   *cursor
	root     *place
	def      *Definition
	origins  sqltext.Origins
	includes []*place // the scripts that are still {file: x}
}

// readFile fails only if the text has no tree. It decodes all that it can of
// one, so that a fault in one field hides no fault in another.
func readFile(source []byte) (*file, error) {
	text, err := Text(source)
	if err != nil {
		return nil, err
	}
	tree, err := readTree(text)
	if err != nil {
		return nil, err
	}
	f := &file{source: newCursor(text), root: &place{value: tree}, def: new(Definition)}
	f.decode(f.root, reflect.ValueOf(f.def).Elem())
	return f, nil
}
