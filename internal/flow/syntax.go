package flow

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// readTree turns a file's text into a tree that is safe to walk: one document,
// of bounded depth and bounded size. The error is Problems.
func readTree(text string) (*yaml.Node, error) {
	root, err := readJSON(text)
	if errors.Is(err, errNotJSON) {
		root, err = readYAML(text)
	}
	if err != nil {
		return nil, err
	}
	if root == nil {
		return nil, refusal(fileStart, "the file is empty", "a flow needs a name and nodes")
	}
	m := measurer{source: newCursor(text), expanded: len(text), anchored: map[*yaml.Node]int{}}
	if _, err := m.measure(root, 0); err != nil {
		return nil, err
	}
	return root, nil
}

func readYAML(text string) (*yaml.Node, error) {
	if i := strings.IndexFunc(text, needsEscape); i >= 0 {
		r := []rune(text[i:min(i+4, len(text))])[0]
		return nil, refusal(newCursor(text).positionOf(i), fmt.Sprintf("the file holds the invisible character %U", r),
			fmt.Sprintf(`remove it, or write \u%04X inside double quotes`, r))
	}
	documents, err := readDocuments(text)
	if err != nil && strings.Contains(text, "\t") {
		text = withoutIdleTabs(text)
		documents, err = readDocuments(text)
	}
	switch {
	case err != nil:
		return nil, yamlRefusal(text, err)
	case len(documents) > 1:
		return nil, refusal(positionOf(documents[1]), "the file holds more than one document", "keep each flow in a file of its own")
	case len(documents) == 1:
		return documents[0], nil
	}
	return nil, nil
}

// needsEscape finds the characters that YAML forbids, and those that some
// editors show as a line break and others do not.
func needsEscape(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || strings.ContainsRune("\u2028\u2029\uFEFF\uFFFE\uFFFF", r)
}

// readDocuments stops at the second document that is not empty.
func readDocuments(text string) ([]*yaml.Node, error) {
	// The last line of a script is the same with or without a final newline.
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	var roots []*yaml.Node
	for dec := yaml.NewDecoder(strings.NewReader(text)); len(roots) < 2; {
		var document yaml.Node
		if err := dec.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; !isNull(root) {
			roots = append(roots, root)
		}
	}
	return roots, nil
}

// falseKey finds what pasting from a web page or typing in Chinese leaves behind.
var falseKey = regexp.MustCompile(`^ *(?:[\pL\pN_-]+：|(?:[\pL\pN_-]+:)?[\x{A0}\x{3000}])`)

const retypeLayout = "retype it with plain spaces and a plain colon"

// yamlHints goes by a part of the library's message.
var yamlHints = []struct{ cause, hint string }{
	{"max depth", "a flow needs only a few levels"},
	{"incompatible YAML", "remove the %YAML line"},
	{"unknown anchor", "define the anchor with & above its use, or put quotes around text that starts with *"},
	{"mapping values are not allowed", `check the indentation; text that holds ": " needs quotes or a | block`},
	{"cannot start any token", "put quotes around text that starts with @, % or `"},
	{"alphabetic or numeric", "put quotes around text that starts with * or &, such as a cron"},
	{"expected ',' or", "close the bracket; inside [ ] or { }, text with , or ${x} needs quotes"},
	{"end of stream", "close the quote"},
	{"escape", `inside double quotes write \\ for a backslash, or use single quotes`},
}

func yamlRefusal(text string, err error) Problems {
	lines, line, cause := strings.SplitAfter(text, "\n"), 1, err.Error()
	if located, ok := errors.AsType[*yaml.LoadError](err); ok {
		line, cause = min(max(faultyLine(located), 1), len(lines)), located.Message
	}
	content := strings.TrimLeft(lines[line-1], " ")
	at := position{line, len(lines[line-1]) - len(content) + 1}
	if strings.HasPrefix(content, "\t") && (strings.Contains(cause, "tab") || strings.Contains(cause, "any token")) {
		return refusal(at, "the line is indented with a tab", "indent YAML with spaces")
	}
	// A key that was not taken as one may show only on the next line.
	for near := max(line-1, 1); near <= line; near++ {
		if key := falseKey.FindString(lines[near-1]); key != "" {
			return refusal(position{near, utf8.RuneCountInString(key)}, "a no-break space or a full-width character stands in the YAML's layout", retypeLayout)
		}
	}
	hint := "check this line's indentation, and put text that starts with a quote or a symbol in a | block"
	for _, h := range yamlHints {
		if strings.Contains(cause, h.cause) {
			hint = h.hint
			break
		}
	}
	return refusal(at, "invalid YAML: "+clip(cause), hint)
}

// faultyLine is where the library has given up, or where what it found unfinished began.
func faultyLine(err *yaml.LoadError) int {
	for _, unfinished := range []string{"end of stream", "expected ',' or", "could not find expected ':'"} {
		if strings.Contains(err.Message, unfinished) {
			return err.ContextMark.Line
		}
	}
	return err.Mark.Line
}

// maxDepth is several times what the deepest field needs.
const maxDepth = 32

func tooDeep(at position) Problems {
	return refusal(at, fmt.Sprintf("the nesting is deeper than the limit of %d levels", maxDepth), "a flow needs only a few levels")
}

// measurer works out a tree's size with aliases expanded, without expanding them.
type measurer struct {
	source   *cursor
	expanded int
	anchored map[*yaml.Node]int // the sizes of finished nodes that have an anchor
}

func (m *measurer) measure(n *yaml.Node, depth int) (int, error) {
	if depth > maxDepth {
		return 0, tooDeep(positionOf(n))
	}
	if n.Kind == yaml.AliasNode {
		size, finished := m.anchored[n.Alias]
		if !finished {
			return 0, refusal(positionOf(n), fmt.Sprintf("the alias *%s is inside its own anchor", clip(n.Value)), "move the anchor to the part that is repeated")
		}
		if m.expanded += size; m.expanded > MaxFileSize {
			return 0, tooLarge(positionOf(n), "the file, with its aliases expanded,")
		}
		return size, nil
	}
	if n.Kind == yaml.ScalarNode && n.Style&yaml.TaggedStyle == 0 && m.startsWithBang(n) {
		n.Tag, n.Style = "!", n.Style|yaml.TaggedStyle
	}
	size := len(n.Value) + 2 // and its punctuation
	for _, child := range n.Content {
		childSize, err := m.measure(child, depth+1)
		if err != nil {
			return 0, err
		}
		size += childSize
	}
	if n.Anchor != "" {
		m.anchored[n] = size
	}
	return size, nil
}

// startsWithBang finds the bare tag, which the library drops without a trace.
// That would turn the script `! grep x` into its opposite.
func (m *measurer) startsWithBang(n *yaml.Node) bool {
	if n.Value == "" {
		return false
	}
	typed := m.source.text[m.source.offsetOf(positionOf(n)):]
	if n.Anchor != "" {
		typed = strings.TrimLeft(strings.TrimPrefix(typed, "&"+n.Anchor), " \t\n")
	}
	return strings.HasPrefix(typed, "!")
}

func positionOf(n *yaml.Node) position { return position{n.Line, n.Column} }

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Tag == "!!null" }
