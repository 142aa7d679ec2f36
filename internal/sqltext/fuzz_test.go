package sqltext

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/fuzztest"
	"github.com/sluice/sluice/internal/vars"
)

func addScripts(f *testing.F, more ...any) {
	f.Helper()
	scripts := []string{
		"select 'a;${v}', E'\\'${v}', \"${v}\", `${v}` -- ${v}\n; /* ; */ select ${b}, '${b}', 1-${n}::int",
		"do $x$ begin perform '${v}'; end $x$; create function f() returns int begin atomic select 1; end",
		"delimiter //\ncreate procedure p() begin if 1 then select ${n}; end if; end//\ndelimiter ;\nselect /*! '${v}' */ 1 # x",
	}
	for _, c := range inBothDialects {
		scripts = append(scripts, c.script)
	}
	for _, script := range scripts {
		f.Add(append([]any{script, false}, more...)...)
		f.Add(append([]any{script, true}, more...)...)
	}
}

func dialectOf(mysql bool) Dialect {
	if mysql {
		return MySQL
	}
	return Postgres
}

func FuzzStatementsAreTheScriptsOwnTextInOrder(f *testing.F) {
	addScripts(f)
	f.Fuzz(func(t *testing.T, script string, mysql bool) {
		d := dialectOf(mysql)
		statements, err := Split(script, d)
		if err != nil {
			return
		}
		rest, line := script, 1
		for _, s := range statements {
			var found bool
			_, rest, found = strings.Cut(rest, s.Text)
			require.True(t, found && s.Text != "", "%q is out of place", s.Text)
			require.GreaterOrEqual(t, s.Line, line)
			line = s.Line
			if !strings.Contains(strings.ToUpper(script), "DELIMITER") {
				alone, err := Split(s.Text, d)
				require.NoError(t, err)
				require.Equal(t, []Statement{{s.Text, 1}}, alone)
			}
		}
	})
}

// Others give the bound text b and the number n. Whatever they are, the statement must be the one that its author wrote.
func FuzzOthersValuesNeverChangeAStatement(f *testing.F) {
	addScripts(f, "'; drop table t; --", int64(-1))
	f.Fuzz(func(t *testing.T, script string, mysql bool, text string, number int64) {
		d := dialectOf(mysql)
		bind := func(statement, text, number string) (string, []any, error) {
			return Bind(statement, d, vars.Set{
				"b": {Type: vars.Text, Text: text, Bound: true}, "n": {Type: vars.Int, Text: number}, "v": {Type: vars.Text, Text: "v"},
			})
		}
		// shape leaves out what a number may differ in.
		shape := func(query string) (kinds []kind) {
			for _, token := range tokenize(query, 0, d) {
				if token.kind != kindWord && token.kind != kindSymbol || token.text == ";" {
					kinds = append(kinds, token.kind)
				}
			}
			return kinds
		}
		statements, _ := Split(script, d)
		for _, s := range statements {
			plain, _, err := bind(s.Text, "a", "1")
			if err != nil {
				continue
			}
			query, args, err := bind(s.Text, text, "1")
			require.NoError(t, err)
			require.Equal(t, plain, query)
			for _, arg := range args {
				require.Equal(t, text, arg)
			}
			if query, _, err = bind(s.Text, text, strconv.FormatInt(number, 10)); err == nil {
				require.Equal(t, shape(plain), shape(query), "%q against %q", plain, query)
			}
		}
	})
}

func FuzzTracedTablesHaveNamesThatReadBack(f *testing.F) {
	addScripts(f)
	f.Fuzz(func(t *testing.T, script string, mysql bool) {
		d := dialectOf(mysql)
		tracer := tracerOn(d, "s")
		for _, problem := range tracer.Script(script) {
			require.Positive(t, problem.Line)
		}
		for _, table := range append(tracer.Reads(), tracer.Writes()...) {
			require.NotEmpty(t, table.Schema)
			require.NotEmpty(t, table.Name)
			name := Name{table.Schema, table.Name}
			again, err := ParseName(name.Quote(d), d)
			require.NoError(t, err)
			require.Equal(t, name, again)
		}
	})
}

func FuzzReadingTakesLinearTime(f *testing.F) {
	type pattern = fuzztest.Pattern
	fuzztest.Linear(f, func(script string) {
		Check(script, "", func(name string) (known, bound bool) { return true, name == "b" })
		for _, d := range []Dialect{Postgres, MySQL} {
			tracer := tracerOn(d, "s")
			tracer.Script(script)
			tracer.Reads()
		}
	},
		pattern{Head: "select * from ", Open: "(select * from ", Middle: "t", Close: ") a"},
		pattern{Head: "select ", Open: "(", Close: ")"},
		pattern{Head: "select ", Open: "${b},"},
		pattern{Head: "select '", Open: "${v}", Middle: "'"},
		pattern{Head: "select ", Open: "$a§$ "},
		pattern{Head: "do ", Open: "$a§$ ${v} ", Close: "$a§$"},
		pattern{Head: "with ", Open: "c§ as (select * from t§),", Middle: "z as (select 1) select 1"},
		pattern{Head: "update ", Open: "t§ a§,", Middle: "z set ", Close: "a§.x = 1,"},
		pattern{Head: "delete ", Open: "a§,", Middle: "z from z", Close: ", t§ a§"},
		pattern{Open: "create temp table t§ (a int); rename table t§ to u§;"},
		pattern{Head: "create procedure p() ", Open: "begin ", Close: "end; "},
		pattern{Open: "/*", Close: "*/"},
		pattern{Open: "set a = ${b};\n"},
		pattern{Head: "select * from ", Open: "a."},
	)
}
