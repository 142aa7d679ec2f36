package flow_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/sluice/sluice/internal/flow"
)

func problems(t *testing.T, source string) flow.Problems {
	t.Helper()
	def, err := flow.Parse([]byte(source))
	require.Nil(t, def)
	var found flow.Problems
	require.ErrorAs(t, err, &found)
	return found
}

// A fault is a file with exactly one problem: at line:column, and saying this.
type fault struct{ source, at, says string }

func assertFaults(t *testing.T, faults map[string]fault) {
	t.Helper()
	for name, f := range faults {
		t.Run(name, func(t *testing.T) {
			found := problems(t, f.source)
			require.Len(t, found, 1)
			assert.Equal(t, f.at, fmt.Sprintf("%d:%d", found[0].Line, found[0].Column), found[0])
			assert.Contains(t, found[0].String(), f.says)
			assert.NotEmpty(t, found[0].Hint)
		})
	}
}

// withTop is a flow that is valid but for its first line.
func withTop(line string) string { return line + "\n" + withNodes("a: {}") }

func TestAFileThatCannotBeReadIsRefusedAtItsLine(t *testing.T) {
	assertFaults(t, map[string]fault{
		"empty":           {"", "1:1", "empty"},
		"only comments":   {"# soon\n---\n", "1:1", "empty"},
		"two documents":   {withNodes("a: {}") + "---\nname: g\n", "5:1", "more than one document"},
		"tab":             {"name: f\nnodes:\n\ta: {}\n", "3:1", "indented with a tab"},
		"tab after value": {withNodes("a:", "  shell: x", "\ttimeout: 1h"), "5:3", "indented with a tab"},
		"indentation":     {withNodes("a:", "  shell: x", "b:", "  after: [a]", " shell: y", "c: {}"), "7:4", "indentation"},
		"colon":           {withNodes("a:", "  shell: echo a: b"), "4:5", "needs quotes"},
		"pasted indent":   {"name: f\nnodes: {a: {}}\n\u00a0\u00a0vars: {}", "3:1", "plain spaces"},
		"directive":       {"%YAML 1.2\n---\nname: f\nnodes: {a: {}}", "1:1", "remove the %YAML line"},
		"no-break space":  {"name:\u00a0f\nnodes: {a: {}}", "1:6", "plain spaces"},
		"wide colon":      {"name: f\ntimezone：UTC\nnodes: {a: {}}", "2:9", "plain colon"},
		"JSON comment":    {"{\n// soon\n\"name\": \"f\"}", "2:1", "invalid JSON"},
		"open quote":      {withNodes("a:", `  shell: "x`, "b: {}"), "4:5", "close the quote"},
		"bare cron":       {"name: f\nschedule:\n  cron: */5 * * * *\n", "3:3", "such as a cron"},
		"unknown alias":   {withNodes("a: {}", "b: *c"), "4:3", "unknown anchor"},
		"alias loop":      {withNodes("a: &a {<<: *a}"), "3:14", "its own anchor"},
		"Latin-1":         {withNodes("a: {shell: caf\xe9}"), "3:17", "0xE9"},
		"NUL":             {withNodes("a: {shell: \x00}"), "3:14", "NUL"},
		"escaped NUL":     {withNodes(`a: {shell: "\0"}`), "3:14", "NUL"},
		"control":         {withNodes("a: {shell: \x1b}"), "3:14", "U+001B"},
		"JSON comma":      {"{\n\t\"name\": \"f\"\n\t\"nodes\": {}\n}", "3:2", "invalid JSON"},
		"not a mapping":   {"- a\n", "1:1", "the flow must be a mapping"},
	})
}

func TestAFieldHasOneSpellingAndOneShape(t *testing.T) {
	assertFaults(t, map[string]fault{
		"typo":          {withNodes("a: {timout: 1h}"), "3:7", `nodes.a.timout: unknown field "timout" (did you mean "timeout"?)`},
		"camelCase":     {withTop("maxActive: 1"), "1:1", `"max_active"?`},
		"kebab-case":    {withNodes("a: {slow-after: 1h}"), "3:7", `"slow_after"?`},
		"depends_on":    {withNodes("a: {depends_on: [b]}"), "3:7", `"after"?`},
		"retries":       {withNodes("a: {retries: 3}"), "3:7", `"retry"?`},
		"required typo": {withNodes("a: {sql: {connexion: c, script: select 1}}"), "3:13", `"connection"?`},
		"in JSON":       {"{\"name\": \"订单\", \"nodes\": {\n\t\"订单\": {\"shel\": \"x\"}}}", "2:9", `"shell"?`},
		"in a time var": {withTop("vars: {dt: {fromat: yyyy}}"), "1:13", `"format"?`},
		"aliased twice": {withNodes("a: &a {colour: red}", "b: *a"), "3:10", "the fields here are after, if"},
		"duplicate":     {withNodes("a: {}", "a: {}"), "4:3", "first on line 3"},
		"missing":       {"nodes: {a: {}}", "1:1", `lacks the field "name"`},
		"no nodes":      {"name: f\nnodes: {}", "2:8", "empty"},
		"node list":     {"name: f\nnodes: [a]", "2:8", "without a dash"},
		"scalar after":  {withNodes("a: {}", "b: {after: a}"), "4:14", "write [a]"},
		"listed twice":  {withNodes("a: {}", "b: {after: [a, a]}"), "4:18", "nodes.b.after[1]"},
		"empty shell":   {withNodes("a:", "  shell:"), "4:11", "empty"},
		"empty if":      {withNodes("a: {if: ''}"), "3:11", "empty"},
		"no schedule":   {withTop("schedule:"), "1:10", "empty"},
		"bare tag":      {withNodes("a:", "  shell: ! grep x log"), "4:12", "put quotes"},
		"tag":           {withNodes("a:", "  if: !ready"), "4:9", "put quotes"},
		"not a number":  {withTop("max_active: two"), "1:13", "whole number"},
		"not a boolean": {withNodes("a: {trigger: {start_on_event: yes}}"), "3:33", "true or false"},
		"not a choice":  {withTop("alerts: [{when: [failed]}]"), "1:18", `"fail"?`},
		"file left":     {withNodes("a: {shell: {file: a.sh}}"), "3:14", "sluice apply"},
		"bad merge":     {withNodes("a: {<<: x}"), "3:7", "only mappings"},
	})
	assert.Len(t, problems(t, withNodes("a:", "  sql:")), 2, "it lacks a connection and a script")
}

func TestABadValueIsRefusedWhereItStands(t *testing.T) {
	const check = "check: {connection: c, query: select 1, expect: n > 0, every: 1h}"
	assertFaults(t, map[string]fault{
		"flow name":      {"name: a.b\nnodes: {a: {}}", "1:7", "only letters"},
		"node name":      {withNodes("a b: {}"), "3:3", "only letters"},
		"long name":      {withNodes(strings.Repeat("订", 65) + ": {}"), "3:3", "limit of 64"},
		"zone":           {withTop("timezone: Mars/Base"), "1:11", "Mars/Base"},
		"cron":           {withTop("schedule: {cron: 61 * * * *}"), "1:18", "61"},
		"shift":          {withTop("bizdate_shift: back"), "1:16", "back"},
		"period":         {withTop("schedule: {start: 2027-02-01, end: 2027-01-01}"), "1:36", "before its start"},
		"bare number":    {withNodes("a: {timeout: 30}"), "3:16", "add a unit: 30s"},
		"zero duration":  {withNodes("a: {timeout: 0s}"), "3:16", "longer than zero"},
		"max_active":     {withTop("max_active: 0"), "1:13", "at least 1"},
		"retries":        {withNodes("a: {retry: {count: 101}}"), "3:22", "limit of 100"},
		"dataset":        {withNodes("a: {writes: [orders]}"), "3:16", "schema.table"},
		"every":          {withNodes("a:", "  timeout: 1h", "  "+check), "5:67", "never tries again"},
		"two kinds":      {withNodes("a: {trigger: {}, shell: x}"), "3:20", `both "trigger" and "shell"`},
		"stray trigger":  {withNodes("a:", "trigger:"), "4:3", "indent it"},
		"secrets":        {withNodes("a: {secrets: [k]}"), "3:7", "only a shell node"},
		"secret name":    {withNodes("a: {shell: x, secrets: [a=b]}"), "3:27", "environment variable"},
		"dotted id":      {withNodes("a: {trigger: {id: f.b}}", "b: {trigger: {}}"), "3:21", "has a dot"},
		"same id":        {withNodes("a: {trigger: {id: x}}", "b: {trigger: {id: x}}"), "4:21", `also that of the node "a"`},
		"unknown after":  {withNodes("build: {}", "b: {after: [biuld]}"), "4:15", `"build"?`},
		"nothing joined": {withNodes("a: {join: any}"), "3:13", "no upstream"},
		"own upstream":   {withNodes("a: {after: [a]}"), "3:15", "a after a"},
		"cycle":          {withNodes("z: {after: [a]}", "a: {after: [c]}", "b: {after: [a]}", "c: {after: [b]}"), "4:15", "cycle: a after c after b after a"},
	})
}

func TestAllProblemsComeAtOnceInFileOrder(t *testing.T) {
	var paths []string
	for _, p := range problems(t, withNodes(
		"a: {after: [b, nope], timeout: 5}",
		"b: {after: [a], if: rows > 0}",
		"c: {after: [c], colour: red}")+"timezone: Mars") {
		paths = append(paths, p.Path)
	}
	assert.Equal(t, []string{
		"nodes.a.after[0]", "nodes.a.after[1]", "nodes.a.timeout", "nodes.b.if", "nodes.c.after[0]", "nodes.c.colour", "timezone",
	}, paths)
}

func TestADamagedFileGivesProblemsOrAFlowThatCanBeStored(t *testing.T) {
	words := strings.SplitAfter(sample(t), " ")
	scraps := []string{"", "~ ", "{} ", "[] ", "[a] ", "{a: b} ", "{file: x} ", "!x ", "&a ", "*a ", "\n", "\t", "'", "${x} ", "0 ", "<<: "}
	damage := rapid.Custom(func(t *rapid.T) string {
		damaged := append([]string(nil), words...)
		for range rapid.IntRange(1, 3).Draw(t, "edits") {
			i := rapid.IntRange(0, len(words)-1).Draw(t, "word")
			_, rest, broken := strings.Cut(damaged[i], "\n")
			if damaged[i] = rapid.SampledFrom(scraps).Draw(t, "scrap"); broken {
				damaged[i] += "\n" + rest
			}
		}
		return strings.Join(damaged, "")
	})
	for seed := range 1000 {
		source := damage.Example(seed)
		def, err := flow.Parse([]byte(source))
		if err == nil {
			require.Equal(t, stored(t, def), stored(t, parse(t, stored(t, def))))
			continue
		}
		var found flow.Problems
		require.ErrorAs(t, err, &found)
		for _, p := range found {
			require.True(t, p.Line > 0 && p.Column > 0 && p.Hint != "", "%v in\n%s", p, source)
		}
	}
}
