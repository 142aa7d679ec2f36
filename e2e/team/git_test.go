package team

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/e2e/harness"
)

// checkout is a directory of flows, and the user who applies it.
type checkout struct {
	person
	t   *testing.T
	dir string
}

func newCheckout(t *testing.T) checkout {
	t.Helper()
	return checkout{hire(t, harness.Shared(t), client.UserRequest{Shell: true}), t, t.TempDir()}
}

// add writes a new flow to a path, and returns its name.
func (c checkout) add(path, file string) string {
	name := harness.Name("flow")
	c.write(path, "name: "+name+"\n"+file)
	return name
}

func (c checkout) write(path, text string) { write(c.t, filepath.Join(c.dir, path), text) }

func (c checkout) apply(flags ...string) harness.Outcome {
	cmd := c.Command(harness.Binary(c.t), append([]string{"apply", "."}, flags...)...)
	cmd.Dir = c.dir
	return c.Exec(cmd)
}

func (c checkout) flow(name string) client.Flow { return must(c.API.Flow(c.t.Context(), name))(c.t) }

// changes counts all that the user has done.
func (c checkout) changes() int {
	return len(must(c.API.Audit(c.t.Context(), "", client.Paging{}))(c.t).Items)
}

func TestApplyGivesANewVersionOnlyToWhatHasChanged(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	steady := c.add("steady.yaml", gateOnly)
	scripted := c.add("marts/orders.yml", "nodes: {work: {shell: {file: scripts/work.sh}}}")
	c.write("marts/scripts/work.sh", "echo first\n")
	c.write(".github/workflows/ci.yaml", "on: push\n")
	assert.Regexp(t, scripted+` +create +1`, succeeded(t, c.apply()))

	before := c.changes()
	assert.Regexp(t, scripted+` +unchanged +1`, succeeded(t, c.apply()))
	assert.Equal(t, before, c.changes())

	c.write("steady.yaml", "# A comment, and another layout.\nname: "+steady+"\nnodes:\n  gate: {}\n")
	c.write("marts/scripts/work.sh", "\uFEFFecho 'second'\r\necho \"$bizdate\"\r\n")
	succeeded(t, c.apply())
	assert.Equal(t, 1, c.flow(steady).Version)
	assert.Equal(t, 2, c.flow(scripted).Version)
	assert.Equal(t, "second\n2024-05-01\n", c.Log(c.Await(c.Live(scripted, pastDay).ID, client.Success).ID, "work"))
}

func TestApplyUndoesWhatWasChangedOutsideGit(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	name := c.add("flow.yaml", gateOnly)
	succeeded(t, c.apply())
	inGit := c.flow(name)

	c.SaveAs(name, sharedWith(hire(t, harness.Shared(t), client.UserRequest{}))+gateOnly)
	succeeded(t, c.apply())
	assert.Equal(t, inGit, c.flow(name))
}

func TestADryRunPrintsDifferencesAndChangesNothing(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	edited, dropped := c.add("edited.yaml", "description: old\n"+gateOnly), c.Publish(gateOnly)
	succeeded(t, c.apply())
	c.write("edited.yaml", "name: "+edited+"\ndescription: new\n"+gateOnly)
	added, before := c.add("added.yaml", gateOnly), c.changes()

	out := succeeded(t, c.apply("--dry-run", "--prune"))
	for _, want := range []string{"\n-description: old\n\\+description: new\n", edited + " +update", added + " +create", dropped + " +unpublish"} {
		assert.Regexp(t, want, out)
	}
	assert.Equal(t, before, c.changes())
	assert.Equal(t, 1, c.flow(edited).Version)
}

func TestADryRunShowsTheChangedLineOfAScript(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	c.add("flow.yaml", "nodes:\n  work:\n    shell: {file: work.sh}\n")
	c.write("work.sh", "echo one\necho two\necho three\n")
	succeeded(t, c.apply())

	c.write("work.sh", "echo one\necho 2\necho three\n")
	assert.Regexp(t, `\n- *echo two\n\+ *echo 2\n`, succeeded(t, c.apply("--dry-run")))
}

func TestPruneUnpublishesOnlyTheCallersOwnFlowsAndKeepsTheirHistory(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	kept, dropped := c.add("kept.yaml", gateOnly), c.add("dropped.yaml", gateOnly)
	anothers := harness.Shared(t).Publish(sharedWith(c.person) + gateOnly)
	succeeded(t, c.apply())
	c.Await(c.Live(dropped, pastDay).ID, client.Success)
	require.NoError(t, os.Remove(filepath.Join(c.dir, "dropped.yaml")))

	succeeded(t, c.apply())
	refused(t, c.CLI("apply", t.TempDir(), "--prune"), "no flow file")
	assert.Equal(t, 1, c.flow(dropped).Version)

	succeeded(t, c.apply("--prune"))
	assert.Equal(t, []int{1, 0, 1}, []int{c.flow(kept).Version, c.flow(dropped).Version, c.flow(anothers).Version})
	assert.Len(t, c.Instances(dropped), 1)
}

func TestOneBadFileChangesNothing(t *testing.T) {
	t.Parallel()
	c := newCheckout(t)
	c.Publish(gateOnly) // which --prune would unpublish
	good, anothers, before := c.add("a_good.yaml", gateOnly), harness.Shared(t).Publish(gateOnly), c.changes()
	name, outside := "name: "+harness.Name("flow")+"\n", filepath.Join(t.TempDir(), "outside.sh")
	write(t, outside, "echo from outside the checkout\n")

	for cause, file := range map[string]string{
		`bad.yaml:4:5: `: name + "nodes:\n  work:\n    shel: echo\n",
		"missing.sh":     name + "nodes: {work: {shell: {file: missing.sh}}}",
		"bad.yaml:2:34: nodes.work.sql.connection: there is no connection lost": name + "nodes: {work: {sql: {connection: lost, script: select 1}}}",
		"outside.sh": name + "nodes: {work: {shell: {file: " + outside + "}}}",
		"bad.yaml:2:30: alerts[0].to[0]: there is no channel lost":       name + "alerts: [{when: [fail], to: [lost]}]\n" + gateOnly,
		"bad.yaml:2:17: collaborators[0]: there is no user no_such_user": name + "collaborators: [no_such_user]\n" + gateOnly,
		"only its owner": "name: " + anothers + "\n" + gateOnly,
		"is also in":     "name: " + good + "\n" + gateOnly,
	} {
		c.write("bad.yaml", file)
		refused(t, c.apply("--prune"), cause, "bad.yaml", "nothing was changed")
		assert.Equal(t, before, c.changes(), cause)
	}
}

func TestTheSchemaNeedsNoTokenAndTellsGoodFilesFromBad(t *testing.T) {
	t.Parallel()
	admin := harness.Shared(t)
	printed := succeeded(t, admin.Server.As(t, "").CLI("schema"))
	assert.JSONEq(t, printed, admin.HTTP("GET", "/api/v1/schemas/flow", "").Body)
	path := filepath.Join(t.TempDir(), "schema.json")
	write(t, path, printed)
	schema := must(jsonschema.NewCompiler().Compile(path))(t)

	for node, valid := range map[string]bool{
		`{"sql": {"connection": "dw", "script": {"file": "build.sql"}}}`:                                                true,
		`{"check": {"connection": "dw", "query": "select 1 as n", "expect": "n > 0", "every": "5m"}}`:                   true,
		`{"transfer": {"from": {"connection": "a", "query": "select 1"}, "to": {"connection": "b", "table": "ods.t"}}}`: true,
		`{"sql": {"script": "select 1"}}`: false,
		`{"shel": "true"}`:                false,
	} {
		file := must(jsonschema.UnmarshalJSON(strings.NewReader(`{"name": "orders", "nodes": {"work": ` + node + `}}`)))(t)
		assert.Equal(t, valid, schema.Validate(file) == nil, node)
	}
}
