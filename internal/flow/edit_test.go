package flow

import (
	"encoding/json"
	"flag"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const commented = `# Orders
name: orders
timezone: 'UTC'   # for now

nodes:
  # the outside load
  ready:
    trigger: {}  # no id yet

  build:
    after: [ready]   # first
    retry: &twice {count: 2}
    sql:
      connection: "warehouse"
      script: |  # rerunnable
        delete from t;
        # not a comment

  导出:
    after:
    - ready  # early
    - build  # late
    retry: *twice
    shell: export  # slow
# end
`

func editOf(t require.TestingT, encoded string) (e Edit) {
	require.NoError(t, json.Unmarshal([]byte(encoded), &e))
	return e
}

func TestAnEditChangesOnlyWhatItMust(t *testing.T) {
	for edit, changes := range map[string][]string{
		`{"op":"add","kind":"sql","from":"build"}`:                                               {"# slow\n", "# slow\n\n  sql_1:\n    after: [build]\n    sql:\n      connection: \"\"\n      script: \"\"\n"},
		`{"op":"rename","node":"ready","name":"就绪"}`:                                             {"ready", "就绪"},
		`{"op":"disconnect","from":"ready","node":"导出"}`:                                         {"    - ready  # early\n", ""},
		`{"op":"disconnect","from":"ready","node":"build"}`:                                      {"    after: [ready]   # first\n", ""},
		`{"op":"connect","from":"ready","node":"build"}`:                                         {},
		`{"op":"remove","node":"导出"}`:                                                            {commented[strings.Index(commented, "  导出"):strings.Index(commented, "# end")], ""},
		`{"op":"set","path":["timezone"],"value":"it's"}`:                                        {"'UTC'", "'it''s'"},
		`{"op":"set","path":["schedule","cron"],"value":"* * * * *"}`:                            {"# for now\n", "# for now\nschedule:\n  cron: \"* * * * *\"\n"},
		`{"op":"set","path":["nodes","ready","trigger","note"],"value":"a: b"}`:                  {"trigger: {}  # no id yet", "trigger:  # no id yet\n      note: \"a: b\""},
		`{"op":"set","path":["nodes","build","sql","connection"],"value":"dw"}`:                  {"warehouse", "dw"},
		`{"op":"set","path":["nodes","build","sql","script"],"value":"a;\n\nb;\n"}`:              {"delete from t;\n        # not a comment", "a;\n\n        b;"},
		`{"op":"set","path":["nodes","导出","shell"],"value":"a\nb"}`:                              {"export  # slow", "|-  # slow\n      a\n      b"},
		`{"op":"set","path":["nodes","导出","retry","count"],"value":"3"}`:                         {"retry: *twice", "retry:\n      count: 3"},
		`{"op":"unset","path":["nodes","导出","retry","count"]}`:                                   {"    retry: *twice\n", ""},
		`{"op":"connect","node":"build","dependency":{"flow":"ods","node":"load"},"from":"ods"}`: {"  build:\n    after: [ready]", "  ods:\n    dependency:\n      flow: ods\n      node: load\n\n  build:\n    after: [ready, ods]"},
	} {
		edited, _, err := Apply([]byte(commented), editOf(t, edit))
		require.NoError(t, err, edit)
		assert.Equal(t, strings.NewReplacer(changes...).Replace(commented), edited, edit)
	}
}

func TestAnEditThatCannotBeMadeSaysWhy(t *testing.T) {
	for edit, cause := range map[string]string{
		`{"op":"connect","from":"导出","node":"ready"}`:                       "cycle",
		`{"op":"connect","from":"ready","node":"ready"}`:                    "cycle",
		`{"op":"rename","node":"ready","name":"build"}`:                     "already",
		`{"op":"rename","node":"ready","name":"a b"}`:                       "cannot name a node",
		`{"op":"remove","node":"gone"}`:                                     `no node "gone"`,
		`{"op":"add","kind":"spark"}`:                                       "no type of node",
		`{"op":"set","path":["timezone","city"],"value":"x"}`:               "not a mapping",
		`{"op":"set","path":["nodes","build","retry","count"],"value":"3"}`: "anchor",
	} {
		_, _, err := Apply([]byte(commented), editOf(t, edit))
		assert.ErrorContains(t, err, cause, edit)
	}
}

func TestAnyEditsOfAnyLayoutWorkAndKeepTheOuterComments(t *testing.T) {
	layouts := []string{
		strings.NewReplacer("&twice ", "", "*twice", "{count: 1}").Replace(commented),
		"# Orders\nname: a\nnodes:\n# end\n",
		"# Orders\n{name: a, nodes: {a: {}, b: {after: [a], shell: x}, c: }}\n# end",
		"# Orders\nname: a\nalerts:\n  - when: [fail]\n    to: [x]\nnodes:\n    a:\n    b:\n        shell: one\n          two\n          # inner\n    c:\n        <<: {timeout: 1h}\n        after: [a,  # first\n           b]\n# end\n",
		"{\n\t\"name\": \"a\",\n\t\"nodes\": {\n\t\t\"a\": {},\n\t\t\"b\": {\"after\": [\"a\"], \"shell\": \"\\ud83d\\ude00\"}\n\t}\n}",
	}
	texts := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.SampledFrom([]rune("a1 \n\t#:-'\"[]{},&*!|>~订"))))
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	rapid.Check(t, func(t *rapid.T) {
		first := rapid.SampledFrom(layouts).Draw(t, "layout")
		source := first
		for range 12 {
			outline, err := ReadOutline([]byte(source))
			require.NoError(t, err)
			e := Edit{Op: OpAdd, Kind: rapid.SampledFrom(Kinds).Draw(t, "kind")}
			if len(outline.Nodes) > 0 {
				nodes := rapid.SampledFrom(outline.Nodes)
				e.Op = rapid.SampledFrom([]Op{OpAdd, OpRemove, OpRename, OpConnect, OpDisconnect, OpSet, OpSet, OpUnset}).Draw(t, "op")
				e.From, e.Name = nodes.Draw(t, "from").Name, numbered(outline.Root.At("nodes"), "n")
				node := nodes.Draw(t, "node").Name
				e.Path = rapid.SampledFrom([][]string{{"description"}, {"nodes", node, "shell"}, {"nodes", node, "vars", "x"}, {"nodes", node, "retry", "delay"}}).Draw(t, "path")
				if e.Value = single(texts.Draw(t, "text")); e.Op != OpAdd {
					e.Node = node
				}
			}
			edited, _, err := Apply([]byte(source), e)
			if e.Op == OpConnect && err != nil {
				require.ErrorContains(t, err, "cycle")
				continue
			}
			require.NoError(t, err, "%+v on\n%s", e, source)
			source = edited
			if after, _ := ReadOutline([]byte(source)); e.Op == OpSet {
				require.Equal(t, e.Value.Text, after.Root.At(e.Path...).String())
			} else if e.Op == OpConnect {
				require.True(t, slices.Contains(after.Node(e.Node).After, e.From))
			}
		}
		if json.Valid([]byte(first)) {
			require.True(t, json.Valid([]byte(source)), source)
		} else {
			require.Regexp(t, `(?s)^# Orders\n.*\n# end\n?$`, source)
		}
	})
}

func TestAnInvalidFileHasAnOutline(t *testing.T) {
	source := []byte("name: f\nnodes:\n  a:\n    trigger:\n  b:\n    after: a\n    sql: {}\n")
	outline, err := ReadOutline(source)
	require.NoError(t, err)
	assert.Equal(t, "f.a", outline.Node("a").TriggerID)
	b := outline.Node("b")
	assert.Equal(t, Sketch{Name: "b", Kind: KindSQL, After: []string{"a"}, Line: 5, Value: b.Value}, *b)

	var problems Problems
	_, err = Parse(source)
	require.ErrorAs(t, err, &problems)
	assert.Equal(t, "b", problems[0].Node())
}

func TestConnectingChangesNothingElse(t *testing.T) {
	const head = "name: f # 流程\n\nnodes:\n  a: {}\n  z: {}\n  w: {after: &both [a]}\n"
	for before, after := range map[string]string{
		"  n: {shell: x}":                          "  n: {after: [z], shell: x}",
		"  n: # why\n    # how\n    shell: x\n":    "  n: # why\n    after: [z]\n    # how\n    shell: x\n",
		"  n: {after: [ 'a' ] } # 好\n":             "  n: {after: [ 'a', z ] } # 好\n",
		"  n: {after: []}\n":                       "  n: {after: [z]}\n",
		"  n:\n    after:\n    - a # first":        "  n:\n    after:\n    - a # first\n    - z",
		"  n:\n    after: # none\n    shell: x\n":  "  n:\n    after: [z] # none\n    shell: x\n",
		"  n:\n    after: *both\n":                 "  n:\n    after: [a, z]\n",
		"  m: &m {after: [a]}\n  n:\n    <<: *m\n": "  m: &m {after: [a]}\n  n:\n    after: [a, z]\n    <<: *m\n",
	} {
		edited, _, err := Apply([]byte(head+before), Edit{Op: OpConnect, Node: "n", From: "z"})
		require.NoError(t, err, before)
		assert.Equal(t, head+after, edited)
	}
}

func TestSeveralEditsAddOneDependencyNode(t *testing.T) {
	wait := func(node string) Edit {
		return Edit{Op: OpConnect, Node: node, From: "w", Dependency: &Wait{Flow: "up", Node: "null"}}
	}
	edited, _, err := Apply([]byte("name: f\nnodes:\n    a: {shell: x}\n    b: {shell: x}\n"), wait("a"), wait("a"), wait("b"))
	require.NoError(t, err)
	assert.Equal(t, `name: f
nodes:
    w:
        dependency:
            flow: up
            node: "null"
    a: {after: [w], shell: x}
    b: {after: [w], shell: x}
`, edited)
}
