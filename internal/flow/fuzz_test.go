package flow

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/fuzztest"
)

func seedFiles(f *testing.F) []string {
	f.Helper()
	files := []string{
		commented,
		`{"name": "a", "nodes": {"a": {}, "b": {"after": ["a"], "shell": {"file": "x"}}}}`,
		"name: a\nnodes:\n  m: &m {timeout: 1h}\n  ? b\n  : <<: *m\n    shell:\n      file: 'x' # y\n",
	}
	paths, err := filepath.Glob("testdata/*.yaml")
	require.NoError(f, err)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(f, err)
		files = append(files, string(content))
	}
	return files
}

func FuzzAFileGivesPlacedProblemsOrAFlowThatIsStoredWhole(f *testing.F) {
	for _, file := range seedFiles(f) {
		f.Add([]byte(file))
	}
	f.Fuzz(func(t *testing.T, source []byte) {
		if inlined, err := Inline(source, func(string) ([]byte, error) { return []byte("select '\"'\n"), nil }); err == nil {
			source = inlined
		}
		def, err := Parse(source)
		if err != nil {
			problems, ok := errors.AsType[Problems](err)
			require.True(t, ok && len(problems) > 0, "%#v", err)
			for _, p := range problems {
				require.True(t, p.Line > 0 && p.Column > 0 && p.Message != "", "%#v", p)
			}
			return
		}
		stored, err := json.Marshal(def)
		require.NoError(t, err)
		loaded, err := Decode(stored)
		require.NoError(t, err)
		again, err := json.Marshal(loaded)
		require.NoError(t, err)
		require.Equal(t, string(stored), string(again))

		outline, err := ReadOutline(source)
		require.NoError(t, err)
		require.Len(t, outline.Nodes, len(def.Nodes))
		require.NotEmpty(t, Unfold(string(source)))
	})
}

func FuzzAnEditIsRefusedOrMadeAndSparesOtherNodes(f *testing.F) {
	ops := []Op{OpSet, OpUnset, OpAdd, OpRemove, OpRename, OpConnect, OpDisconnect}
	for _, file := range seedFiles(f)[:3] {
		for op := range ops {
			f.Add(file, uint8(op), "build", "ready", "retry/count", "a: b\n")
			f.Add(file, uint8(op), "b", "a", "after/-1", "c")
		}
	}
	f.Fuzz(func(t *testing.T, source string, op uint8, node, from, field, text string) {
		e := Edit{
			Op: ops[int(op)%len(ops)], Node: node, From: from, Name: text, Kind: KindShell,
			Path: append([]string{"nodes", node}, strings.Split(field, "/")...), Value: single(text),
		}
		edited, name, err := Apply([]byte(source), e)
		if err != nil {
			return
		}
		before, err := ReadOutline([]byte(source))
		require.NoError(t, err)
		after, err := ReadOutline([]byte(edited))
		require.NoError(t, err)
		if e.Op == OpSet {
			require.Equal(t, text, after.Root.At(e.Path...).String())
		}
		if e.Op == OpRemove || e.Op == OpRename { // others may have named the node
			return
		}
		for _, n := range before.Nodes {
			require.True(t, n.Name == name || n.Value.equal(after.Root.At("nodes", n.Name)), "%s has changed in\n%s", n.Name, edited)
		}
	})
}

func FuzzADurationReadsBack(f *testing.F) {
	for _, seed := range []string{"90s", "1d12h", "1.5h0.001s", "36499d23h59m59.999s"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var d, again Duration
		if d.UnmarshalText([]byte(text)) != nil {
			return
		}
		require.NoError(t, again.UnmarshalText([]byte(d.String())))
		require.Equal(t, d, again)
		if standard, err := time.ParseDuration(text); err == nil {
			require.InDelta(t, standard, d.Std(), float64(time.Millisecond))
		}
	})
}

func FuzzADatasetsNameReadsBack(f *testing.F) {
	for _, seed := range []string{"ods.Orders", "dw:\"a.b\".`c``d`", " 库.表 ", "İ.ǅ"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		dataset, err := ParseDataset(text, nil)
		if err != nil {
			return
		}
		again, err := ParseDataset(dataset.String(), nil)
		require.NoError(t, err)
		require.Equal(t, dataset, again)
	})
}

func FuzzReadingAndEditingTakeLinearTime(f *testing.F) {
	type pattern = fuzztest.Pattern
	const head = "name: a\nnodes:\n  a: &a {}\n"
	fuzztest.Linear(f, func(source string) {
		_, _ = Parse([]byte(source))
		_, _, _ = Apply([]byte(source), Edit{Op: OpRename, Node: "a", Name: "b"})
	},
		pattern{Head: head, Open: "  n§: {after: [a], shell: 'echo so long that the nodes stay within their limit'}\n"},
		pattern{Head: head + "  z:\n    after: [", Open: "a, ", Middle: "a]"},
		pattern{Head: head + "  z:\n    writes: [", Open: "a.t§, ", Middle: "a.b]"},
		pattern{Head: head + "  z:\n    <<: [", Open: "*a, ", Middle: "*a]"},
		pattern{Head: head + "vars:\n", Open: "  v§: 1\n", Middle: "params:\n", Close: "  p§: {type: int}\n"},
		pattern{Head: head, Open: "k§: 1\n"},
		pattern{Head: head + "collaborators: [", Open: "u§,", Middle: "]"},
		pattern{Head: head + "  z: {sql: {connection: c, script: '", Open: "${x§} ", Middle: "'}}"},
		pattern{Head: `{"name": "a", "nodes": {"a": {}`, Open: `, "n§": {"after": ["a"]}`, Middle: "}}"},
		pattern{Open: "[", Close: "]"},
	)
}
