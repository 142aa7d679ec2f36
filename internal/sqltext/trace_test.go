package sqltext

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/sluice/sluice/internal/vars"
)

func tracerOn(d Dialect, schema string) *Tracer {
	return NewTracer(Origin{Dialect: d, Schema: schema, Constant: func(name string) (vars.Value, bool) {
		text, ok := map[string]string{"region": "cn", "source": "ods.orders"}[name]
		return vars.Value{Type: vars.Text, Text: text}, ok
	}})
}

// listed leaves out the schema s, in which the tests' sessions begin.
func listed(tables []Table) string {
	names := make([]string, len(tables))
	for i, table := range tables {
		names[i] = strings.TrimPrefix(table.Schema+"."+table.Name, "s.")
	}
	return strings.Join(names, " ")
}

type traced struct{ script, reads, writes string }

func checkTraces(t *testing.T, d Dialect, cases []traced) {
	t.Helper()
	for _, c := range cases {
		tracer := tracerOn(d, "s")
		assert.Empty(t, tracer.Script(c.script), c.script)
		assert.Equal(t, c, traced{c.script, listed(tracer.Reads()), listed(tracer.Writes())}, d)
	}
}

var inBothDialects = []traced{
	{"select * from a, x.b t left join c on c.id = t.id, d where e in (select e from f)", "a c d f x.b", ""},
	{"select (select max(x) from a), 'from z' /* from y */ from (select * from b) t join (c join d using (k)) on true", "a b c d", ""},
	{"select * from ((select 1 from a) union (select 1 from b)) u order by 1, 2", "a b", ""},
	{"select * from a join b on case when a.x then 1 else 2 end = b.y join c on a.from = c.where", "a b c", ""},
	{"select extract(year from d), substring(x from 2 for 3), trim(both 'x' from y) from a group by p, q", "a", ""},
	{"select sum(x) over w from a window w as (order by x), v as (order by y)", "a", ""},
	{"with a as (select * from a), b as (select * from a) select * from b, x.b", "a x.b", ""},
	{"with recursive r (n) as (select 1 from a union all select n from r) select * from r", "a", ""},
	{"select * from (with a as (select 1) select * from a) t, a", "a", ""},
	{"with a as (select 1) select * from a; select * from a", "a", ""},
	{"insert into t (x, y) with c as (select * from a) select * from c", "a", "t"},
	{"insert into t values (1, (select x from a)); update u set x = (select 1 from b); delete from v where exists (select 1 from c)", "a b c", "t u v"},
	{"create table t as select * from a; create or replace view v (x) as select x from t", "a t", "t v"},
	{"create table t (id int references a (id)); create index i on b (x); alter table c add column x int, drop column y", "", "t"},
	{"create temporary table t as select * from t; insert into u select * from t", "t", "u"},
	{"create temporary table t (x int); insert into t values (1); drop table t; insert into t values (1)", "", "t"},
	{"drop table if exists w; create table w as select * from a; insert into t select * from w; drop table w", "a", "t"},
	{"create table n as select * from a; alter table t rename to o; alter table n rename to t; drop table o", "a", "t"},
	{"create table t_${dt} as select * from a; drop table if exists t_${last_week}", "a", "t_*"},
	{"create table w_${dt} as select * from a; insert into t select * from w_${dt}; drop table w_${dt}", "a", "t"},
	{"insert into t_${dt} select * from t_${yesterday} join t_${last_week}", "t_*", "t_*"},
	{"create table if not exists a (x int); create table if not exists t (x int); insert into t select * from a", "a", "t"},
	{"create table if not exists w (x int); insert into w select * from a; create table if not exists t as select * from w; drop table w", "a", "t"},
	{"alter table t rename column a to b; truncate table u", "", "u"},
	{"begin; analyze table t; explain delete from t; commit; select * from information_schema.tables", "", ""},
	{"insert into dwd.t_${region}_${dt} select * from ${source} where d = '${dt}' and c = ${c} limit ${n}", "ods.orders", "dwd.t_cn_*"},
}

func TestPostgresTablesAreFound(t *testing.T) {
	checkTraces(t, Postgres, inBothDialects)
	checkTraces(t, Postgres, []traced{
		{`select * from ODS.Orders, "ODS"."Or""ders", db.x.y`, `ODS.Or"ders ods.orders x.y`, ""},
		{"select a is distinct from b from only t join u on x is not distinct from y and z = any(array[p, q]) for update of t, u", "t u", ""},
		{"select * from generate_series(1, (select max(n) from a)) g, lateral x.f(g) with ordinality as o (v, n), rows from (f(), g()), b", "a b", ""},
		{"with gone as (delete from a using b where true returning *) insert into t select * from gone", "a b", "a t"},
		{"with seen as (update a set x = 1 returning *) insert into t select * from seen", "a", "a t"},
		{"with t as (select * from a) insert into t select * from t", "a", "t"},
		{"with recursive p as (select * from q) search depth first by a, b set o cycle a, b set c using d, q as (table a) table p", "a", ""},
		{"insert into t select * from a on conflict (id) do update set x = 1, y = 2 returning x, y", "a", "t"},
		{"update only t x set a = 1, b = 2 from u, v where true", "u v", "t"},
		{"merge into t using a on t.id = a.id when matched then update set x = 1, y = 2 when not matched then insert values ((select 1 from b))", "a b", "t"},
		{"select * into x.t from a; select * into temp u from b; select * from u, pg_temp.u, pg_class", "a b", "x.t"},
		{"create materialized view m with (fillfactor = 70) as table a with no data; refresh materialized view concurrently n", "a", "m n"},
		{"create table t (like a); create table p partition of b for values from (1) to (2); truncate only u, v", "", "p t u v"},
		{"copy t (a, b) from '/f'; copy u to stdout; copy (select * from v) to stdout", "u v", "t"},
		{"alter table x.n rename to t; alter table y.u set schema x; alter table p attach partition q default", "q x.n y.u", "p x.t x.u"},
		{`set search_path to "$user", X, public; table a; set local search_path = 'y'; table b; reset search_path; table c`, "c x.a y.b", ""},
		{"create function f() returns table (x int) as $$ select x from a $$ language sql; explain (analyze, buffers) delete from t", "", "t"},
	})
}

func TestMySQLTablesAreFound(t *testing.T) {
	checkTraces(t, MySQL, inBothDialects)
	checkTraces(t, MySQL, []traced{
		{"select * from `intern_new`.`ods_trigger`, ODS.Orders, `a``b` # from c", "ODS.Orders intern_new.ods_trigger a`b", ""},
		{"select 1 into @x from dual; select * from a use index for join (i) straight_join b partition (p) x limit 1, 2", "a b", ""},
		{"insert ignore t select replace(x, 'a', 'b') from a on duplicate key update x = 1, y = 2; replace into u set x = 1", "a", "t u"},
		{"update a x join b y on x.id = y.id, c set y.v = x.v, s.c.v = 1 where true", "a", "b c"},
		{"update low_priority a set x = 1, y = 2 order by x, y limit 1", "", "a"},
		{"delete x, b.* from a x join b join c where true", "c", "a b"},
		{"delete from x using a as x join b using (id)", "b", "a"},
		{"create table n like t; insert into n select * from a; rename table t to o, n to t; drop table o", "a", "t"},
		{"rename table t to tmp, n to t, tmp to n", "n t", "n t"},
		{"create table t (x int) engine = InnoDB select * from a; create algorithm = merge definer = me@host view v as select * from b", "a b", "t v"},
		{"load data infile 'f' replace into table t; alter table u exchange partition p with table a", "a", "t u"},
		{"set @n = (select count(*) from a); use `Other`; select * from b, json_table('[]', '$' columns (x int path '$')) j", "Other.b a", ""},
	})
}

func TestASessionBeginsInItsConnectionsSchema(t *testing.T) {
	for path, want := range map[string]string{"": "public.a", `"$user",Mart,public`: "mart.a"} {
		tracer := tracerOn(Postgres, path)
		require.Empty(t, tracer.Load("a"))
		assert.Equal(t, want, listed(tracer.Writes()))
	}
	assert.ErrorContains(t, tracerOn(MySQL, "").Load("a")[0], `which schema the table "a" is in`)
}

func TestAStatementThatIsNotUnderstoodIsReportedAndTheRestIsRead(t *testing.T) {
	for statement, cause := range map[string]string{
		"selec 1":                 `begins with "selec"`,
		"select * from where x":   `"where" where a table`,
		"insert into":             "it ends where",
		"select 1)":               "closes a bracket",
		"call load_all()":         "procedural",
		"select * from ${dt}":     "known only when it runs",
		"update a, a b set x = 1": "without naming its table",
		"with c as select 1":      "has no body",
		"select " + strings.Repeat("with a as (table b) ", 300):   "WITH clauses are nested",
		strings.Repeat("(", 201) + "1" + strings.Repeat(")", 201): "200 deep",
	} {
		tracer := tracerOn(MySQL, "s")
		problems := tracer.Script("select 1;\n\n" + statement + ";\ninsert into t select * from z")
		require.Len(t, problems, 1, statement)
		assert.Equal(t, 3, problems[0].Line)
		assert.Contains(t, problems[0].Message, cause)
		assert.Contains(t, tracer.Reads(), Table{"s", "z"})
	}
}

func TestAnyJumbleOfWordsYieldsOnlyNamedTables(t *testing.T) {
	var words []string
	for _, c := range inBothDialects {
		words = append(words, strings.Fields(strings.NewReplacer("(", " ( ", ")", " ) ", ",", " , ").Replace(c.script))...)
	}
	words = append(words, "merge", "copy", "use", "schema", "search", "cycle", `""`, "statement", "for", "using")
	rapid.Check(t, func(t *rapid.T) {
		tracer := tracerOn(rapid.SampledFrom([]Dialect{Postgres, MySQL}).Draw(t, "dialect"), "s")
		for _, verb := range []string{"select", "with a as", "update", "delete", "create table", "alter table", "rename table", "set"} {
			tracer.Script(verb + " " + strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 0, 12).Draw(t, "words"), " "))
		}
		for _, table := range append(tracer.Reads(), tracer.Writes()...) {
			require.NotEmpty(t, table.Schema)
			require.NotEmpty(t, table.Name)
		}
	})
}
