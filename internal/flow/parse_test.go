package flow_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/slot"
	"github.com/sluice/sluice/internal/vars"
)

func sample(tb testing.TB) string {
	tb.Helper()
	source, err := os.ReadFile("testdata/orders.yaml")
	require.NoError(tb, err)
	return string(source)
}

func parse(tb testing.TB, source string) *flow.Definition {
	tb.Helper()
	def, err := flow.Parse([]byte(source))
	require.NoError(tb, err)
	return def
}

func stored(tb testing.TB, def *flow.Definition) string {
	tb.Helper()
	encoded, err := json.Marshal(def)
	require.NoError(tb, err)
	return string(encoded)
}

// withNodes is a flow whose first node is on line 3.
func withNodes(lines ...string) string {
	return "name: f\nnodes:\n  " + strings.Join(lines, "\n  ") + "\n"
}

func TestEachKindOfNodeIsRead(t *testing.T) {
	def := parse(t, sample(t))
	var kinds []flow.Kind
	for _, n := range def.Nodes {
		kinds = append(kinds, n.Kind())
	}
	assert.Equal(t, []flow.Kind{"trigger", "sql", "transfer", "check", "gate", "shell"}, kinds)
	assert.Equal(t, flow.Retry{Count: 2, Delay: flow.Duration(time.Minute)}, def.Node("build").Retry)
	assert.Equal(t, []string{"reports", "warehouse"}, def.Node("copy").Connections())
	assert.Empty(t, def.Node("export").Connections())
	assert.Same(t, def.Node("ods_ready"), def.Trigger("orders_daily.ods_ready"))
	assert.Empty(t, def.Node("build").TriggerID())
}

func TestDefaultsAreFilledIn(t *testing.T) {
	def := parse(t, sample(t))
	const day = 24 * time.Hour
	assert.Equal(t, "-1d", def.BizdateShift.String())
	assert.Equal(t, day, def.Schedule.CatchUp.Std())
	assert.Equal(t, 7*day, def.Node("export").Timeout.Std())
	assert.Equal(t, flow.JoinAll, def.Node("export").Join)
	assert.Equal(t, day, def.Node("ods_ready").Trigger.EventTTL.Std())
	assert.Equal(t, day, def.Node("ods_ready").SlowAfter.Std())
	assert.Equal(t, day, def.Node("arrived").SlowAfter.Std())
	assert.Zero(t, def.Node("build").SlowAfter)
	assert.True(t, def.Node("build").SQL.Transaction)
	assert.Equal(t, "UTC", parse(t, withNodes("a: {}")).Zone().String())
}

func TestANodeSeesBuiltinsVarsAndParams(t *testing.T) {
	def := parse(t, sample(t))
	at, err := def.Slots(nil).ByDate(slot.Date{Year: 2027, Month: 3, Day: 31})
	require.NoError(t, err)
	assert.Equal(t, "2027-04-01T02:00:00+08:00", at.PlannedTime.Format(time.RFC3339))

	set := def.Variables(def.Node("export"), vars.Builtins{Slot: at}, nil)
	for name, want := range map[string]string{
		"bizdate": "2027-03-31", "dt": "20270331", "last_month_end": "2027-02-28", "region": "eu", "channel": "web",
	} {
		assert.Equal(t, want, set[name].Text, name)
	}
	set = def.Variables(def.Node("build"), vars.Builtins{Slot: at}, vars.Literals{"channel": vars.TextOf("app")})
	assert.Equal(t, "cn", set["region"].Text)
	assert.Equal(t, vars.Value{Type: vars.Text, Text: "app", Bound: true}, set["channel"])
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	clean := sample(t)
	want := stored(t, parse(t, clean))
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		require.NoError(t, err)
		return text
	}
	tabbed, err := json.MarshalIndent(parse(t, clean), "\t", "\t")
	require.NoError(t, err)
	for name, source := range map[string]string{
		"BOM":                   "\uFEFF" + clean,
		"CRLF":                  strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16LE":              utf16(unicode.LittleEndian),
		"UTF-16BE":              utf16(unicode.BigEndian),
		"no final newline":      strings.TrimSuffix(clean, "\n"),
		"document markers":      "---\n" + clean + "---\n",
		"unquoted date":         strings.Replace(clean, `"2027-01-01"`, "20270101", 1),
		"defaults spelt":        "bizdate_shift: -1d\n" + strings.Replace(clean, "2h", "120m", 1),
		"tabs on idle lines":    "\t# note\n" + strings.Replace(clean, "\nnodes:\n", "\n\t\nnodes:\n \t # note\n", 1) + "\t",
		"JSON":                  want,
		"JSON with tabs":        "\t" + string(tabbed),
		"CRLF in a JSON string": strings.ReplaceAll(want, `\n`, `\r\n`),
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, want, stored(t, parse(t, source))) })
	}
}

func TestATabOnABlankLineLeavesTheTabsOfAScriptAlone(t *testing.T) {
	def := parse(t, "name: f\n\t\nnodes:\n  a:\n    shell: | # make\n      all:\n      \t# kept\n      \t\n\t\n      end\n  b: {}\n")
	assert.Equal(t, flow.Script("all:\n\t# kept\n\t\n\nend\n"), def.Node("a").Shell)
}

func TestAScriptKeepsTheTextThatWasTyped(t *testing.T) {
	for typed, want := range map[string]flow.Script{
		"true":            "true",
		"007":             "007",
		"echo a\tb":       "echo a\tb",
		"\"a\tb\tc\"":     "a\tb\tc",
		"|-\n      echo ": "echo ",
		"'! grep x'":      "! grep x",
		"echo ${nope}":    "echo ${nope}",
	} {
		assert.Equal(t, want, parse(t, withNodes("a:", "  shell: "+typed)).Node("a").Shell)
	}
	def := parse(t, `{"name": "f", "nodes": {"a": {"shell": "echo \ud83d\ude00 \/"}}}`)
	assert.Equal(t, flow.Script("echo 😀 /"), def.Node("a").Shell)
}

func TestNamesAndConstantsKeepTheTextThatWasTyped(t *testing.T) {
	def := parse(t, withNodes("2024: {}", "on: {}", "no: {}", "null: {}", "订单: {}", "हिन्दी: {}", "1e3: {after: [2024, on, no, null, 订单]}")+
		"vars: {a: 007, b: 1.10, c: 2027-01-01, d: yes, e: 0x1F, g: 1e3, h: 12345678901234567890123, i: {format: 01}}")
	assert.Equal(t, []string{"2024", "on", "no", "null", "订单"}, def.Node("1e3").After)
	decoded, err := flow.Decode([]byte(stored(t, def)))
	require.NoError(t, err)
	for name, want := range map[string]string{
		"a": "007", "b": "1.10", "c": "2027-01-01", "d": "yes", "e": "0x1F", "g": "1e3", "h": "12345678901234567890123", "i": "01",
	} {
		assert.Equal(t, want, decoded.Vars[name].Value(time.Now()).Text)
	}
}

func TestATriggerWithNoValueIsStillATrigger(t *testing.T) {
	def := parse(t, withNodes("a:", "  trigger:", "b: {trigger: {id: pinned}}"))
	assert.Equal(t, "f.a", def.Node("a").TriggerID())
	assert.Equal(t, 24*time.Hour, def.Node("a").Trigger.EventTTL.Std())
	assert.Same(t, def.Node("b"), def.Trigger("pinned"))
	assert.Nil(t, def.Trigger("f.b"))
}

func TestOwnKeysWinOverMergedOnesAndEarlierMergesOverLater(t *testing.T) {
	def := parse(t, withNodes(
		"a: &a {timeout: 1h, shell: one}",
		"b: &b {timeout: 2h, retry: {count: 3}}",
		"c: {shell: two, <<: [*a, *b]}",
		"d: *a"))
	assert.Equal(t, flow.Script("two"), def.Node("c").Shell)
	assert.Equal(t, time.Hour, def.Node("c").Timeout.Std())
	assert.Equal(t, 3, def.Node("c").Retry.Count)
	assert.Equal(t, flow.Script("one"), def.Node("d").Shell)
}

func TestAStoredDefinitionDecodesToTheSameOne(t *testing.T) {
	zeros := "bizdate_shift: 0d\nschedule: {}\nparams: {d: {type: date, default: 20270101}}\n" +
		withNodes("a: {retry: {count: 1, delay: 0s}, sql: {connection: c, script: select 1, transaction: false}}")
	for _, source := range []string{sample(t), zeros} {
		def := parse(t, source)
		decoded, err := flow.Decode([]byte(stored(t, def)))
		require.NoError(t, err)
		assert.Equal(t, stored(t, def), stored(t, decoded))
		assert.Equal(t, stored(t, def), stored(t, parse(t, stored(t, def))))
		assert.Equal(t, def.Slots(nil), decoded.Slots(nil))
		assert.Equal(t, def.Order(), decoded.Order())
		assert.Equal(t, def.Providers("export"), decoded.Providers("export"))
	}
	assert.Equal(t, "2027-01-01", parse(t, zeros).Params["d"].Default.Text)
}

func TestDecodeRefusesWhatWasNeverStored(t *testing.T) {
	for _, damaged := range []string{``, `{"nodes": []}`, `{"nodes": {"a": 1}}`, `{"timezone": "Mars"}`} {
		_, err := flow.Decode([]byte(damaged))
		assert.ErrorContains(t, err, "decode stored flow", damaged)
	}
}

func TestADurationIsWrittenInItsLargestUnits(t *testing.T) {
	for typed, want := range map[string]string{"90s": "1m30s", "36h": "1d12h", "1.5h": "1h30m", "0.25s": "0.25s", "7d": "7d", "0m": "0s"} {
		var d flow.Duration
		require.NoError(t, d.UnmarshalText([]byte(typed)))
		assert.Equal(t, want, d.String())
	}
	for _, bad := range []string{"", "5", "-1h", "1w", "1M", "30m1h", "999999999999999999999d"} {
		assert.Error(t, new(flow.Duration).UnmarshalText([]byte(bad)), bad)
	}
}

func TestADatasetFoldsOnlyItsUnquotedParts(t *testing.T) {
	for typed, want := range map[string]string{
		"ODS.Orders": "ods.orders", "Wh:ods.订单": "Wh:ods.订单", "`a`.`b`": "a.b",
		`"A"."b.c"`: `"A"."b.c"`, "`a:b`.`c\"``d`": `"a:b"."c""` + "`d\"",
	} {
		d, err := flow.ParseDataset(typed, nil)
		require.NoError(t, err)
		assert.Equal(t, want, d.String())
		again, err := flow.ParseDataset(want, nil)
		require.NoError(t, err)
		assert.Equal(t, d, again)
	}
	for _, bad := range []string{"", "orders", "a.b.c", "a.", ":a.b", `"a.b`, "a b.c", `"".b`} {
		_, err := flow.ParseDataset(bad, nil)
		assert.Error(t, err, bad)
	}
}
