package sqltext_test

import (
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/sluice/sluice/internal/sqltext"
	"github.com/sluice/sluice/internal/vars"
)

func init() {
	_ = flag.Set("rapid.seed", "1") // The command line may still choose another.
}

const awkward = `'; $(id) ${n} \`

var values = vars.Set{
	"dt":      {Type: vars.Text, Text: "20270101"},
	"bizdate": {Type: vars.Date, Text: "2027-01-01"},
	"n":       {Type: vars.Int, Text: "-3"},
	"who":     {Type: vars.Text, Text: `O'B\ "${n}";`},
	"money":   {Type: vars.Text, Text: "1$"},
	"x":       {Type: vars.Text, Text: awkward, Bound: true},
}

func lookup(name string) (known, bound bool) {
	value, known := values[name]
	return known, value.Bound
}

func TestUnboundValuesArePastedAsData(t *testing.T) {
	for _, c := range []struct {
		dialect    sqltext.Dialect
		text, want string
	}{
		{pg, `drop table orders_${dt}_${dt}`, `drop table orders_20270101_20270101`},
		{pg, `select '${bizdate}', '${n} days'`, `select '2027-01-01', '-3 days'`},
		{pg, `select 5-${n}, 5!=${n}, ${n}::text, (${n})`, `select 5- -3, 5!= -3, (-3)::text, (-3)`},
		{pg, `select 'a ${who}'`, `select 'a O''B\ "${n}";'`},
		{pg, `select E'${who}', 1 "${who}"`, `select E'O''B\\ "${n}";', 1 "O'B\ ""${n}"";"`},
		{my, `select '${who}', "${who}"`, `select 'O''B\\ "${n}";', "O'B\\ ""${n}"";"`},
		{pg, `select $$${who}$$`, `select $$O'B\ "${n}";$$`},
		{pg, `do $$ begin perform '${who}', 5-${n}; end $$`, `do $$ begin perform 'O''B\ "${n}";', 5- -3; end $$`},
		{pg, "select /* ${no} */ 1 -- ${x}\n", "select /* ${no} */ 1 -- ${x}\n"},
		{my, "select 1 # ${no}", "select 1 # ${no}"},
		{pg, `select '${$}{x}', '$${dt}', $${1,2}$$`, `select '${x}', '$20270101', $${1,2}$$`},
	} {
		query, args, err := sqltext.Bind(c.text, c.dialect, values)
		require.NoError(t, err, c.text)
		assert.Equal(t, c.want, query)
		assert.Empty(t, args)
	}
}

func TestBoundValuesBecomeParameters(t *testing.T) {
	for _, c := range []struct {
		dialect    sqltext.Dialect
		text, want string
		args       int
	}{
		{pg, `select ${x}, '${x}', E'${x}'::text`, `select $1, $2, $3::text`, 3},
		{my, `update t set a = ${x} where b like'${x}'and c`, `update t set a = ? where b like ? and c`, 2},
		{pg, `select trim(both from ${x}) where a is distinct from ${x}`, `select trim(both from $1) where a is distinct from $2`, 2},
		{pg, `create temp table t as select * from u where a = ${x}`, `create temp table t as select * from u where a = $1`, 1},
		{pg, `(select a from t order by ${x} = a)`, `(select a from t order by $1 = a)`, 1},
		{pg, `select now() at time zone '${x}'`, `select now() at time zone $1`, 1},
		{my, `set @a = '${x}'`, `set @a = ?`, 1},
	} {
		query, args, err := sqltext.Bind(c.text, c.dialect, values)
		require.NoError(t, err, c.text)
		assert.Equal(t, c.want, query)
		require.Len(t, args, c.args)
		assert.Equal(t, awkward, args[0])
		assert.Empty(t, sqltext.Check(c.text, c.dialect, lookup))
	}
}

func TestAUseThatCannotWorkIsRefusedAtSaveAndAtBind(t *testing.T) {
	for text, want := range map[string]string{
		`select '%${x}%'`:                                   "inside a longer string",
		`select * from orders_${x}`:                         "in a name",
		`select * from ${x}`:                                "in a name",
		`select ${x}.a`:                                     "in a name",
		`select "${x}"`:                                     "in a name",
		"select `${x}`":                                     "in a name",
		`select a from t order by ${x} desc`:                "in a name",
		`select $$${x}$$`:                                   "dollar-quoted",
		`do $$ begin perform 1; delete from ${x}; end $$`:   "dollar-quoted",
		`create table t (a text default '${x}')`:            "takes no parameters",
		`create view v as select ${x}`:                      "takes no parameters",
		`set search_path = ${x}`:                            "takes no parameters",
		`create procedure p() begin atomic select ${x};end`: "takes no parameters",
		`select date '${x}'`:                                "typed literal",
		`select timestamp with time zone '${x}'`:            "typed literal",
		`select numeric '${x}'`:                             "typed literal",
		`select extract('${x}' from now())`:                 "in a name",
		`select x'${x}'`:                                    "typed literal",
		`select ${missing}`:                                 "${missing}",
		`select '${ n }'`:                                   "not followed by a name",
	} {
		problems := sqltext.Check("select 1;\n"+text, "", lookup)
		require.Len(t, problems, 1, text)
		assert.Contains(t, problems[0].Message, want)
		assert.Equal(t, 2, problems[0].Line)
		for _, d := range []sqltext.Dialect{pg, my} {
			_, _, err := sqltext.Bind(text, d, values)
			assert.ErrorContains(t, err, want, text)
		}
	}
}

func TestAValueCannotCloseItsDollarQuotes(t *testing.T) {
	_, _, err := sqltext.Bind(`select ${dt}, $$${money}$$`, pg, values)
	assert.ErrorContains(t, err, "would end the dollar quotes")
}

func TestWithoutADialectSaveRefusesOnlyWhatNoneAccepts(t *testing.T) {
	assert.Empty(t, sqltext.Check("select 1 # ${missing}", "", lookup))
	assert.Empty(t, sqltext.Check(`select now() - interval ${x} day`, "", lookup))
	assert.Empty(t, sqltext.Check(`select 'c:\', ${x}`, "", lookup))
	assert.Len(t, sqltext.Check(`select 'c:\', ${missing}`, "", lookup), 1)
	assert.Len(t, sqltext.Check(`select 'it\'s', ${missing}`, "", lookup), 1)
	assert.Len(t, sqltext.Check(`select 'open`, "", lookup), 1)
}

var fragments = rapid.SliceOf(rapid.SampledFrom([]string{
	"'", `"`, "`", `\`, ";", "$", "$$", "${", "${x}", "${n}", "}", "--", "/*", "*/", "#", "\n", " ", "(", ")",
	"E", "begin", "end", "select", "do", "set", "delimiter", "订",
}))

func TestAPastedStringNeverChangesWhereStatementsEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set := vars.Set{"v": {Type: vars.Text, Text: strings.Join(fragments.Draw(t, "value"), "")}}
		for _, d := range []sqltext.Dialect{pg, my} {
			query, _, err := sqltext.Bind(`select 'a${v}', E'${v}', "${v}"`, d, set)
			require.NoError(t, err)
			statements, err := sqltext.Split(query+"; select 2", d)
			require.NoError(t, err)
			require.Len(t, statements, 2)
			assert.Equal(t, query, statements[0].Text)
		}
	})
}

func TestSaveRefusesWhatWouldNotRun(t *testing.T) {
	runs := func(script string, d sqltext.Dialect) bool {
		statements, err := sqltext.Split(script, d)
		for _, s := range statements {
			if _, _, err := sqltext.Bind(s.Text, d, values); err != nil {
				return false
			}
		}
		return err == nil
	}
	rapid.Check(t, func(t *rapid.T) {
		script := strings.Join(fragments.Draw(t, "script"), "")
		accepted := len(sqltext.Check(script, "", lookup)) == 0
		assert.True(t, accepted || !runs(script, pg) && !runs(script, my))
		for _, d := range []sqltext.Dialect{pg, my} {
			assert.Equal(t, runs(script, d), len(sqltext.Check(script, d, lookup)) == 0, d)
		}
	})
}
