package sqltext_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/sqltext"
)

const (
	pg = sqltext.Postgres
	my = sqltext.MySQL
)

func texts(t *testing.T, script string, d sqltext.Dialect) []string {
	t.Helper()
	statements, err := sqltext.Split(script, d)
	require.NoError(t, err)
	var out []string
	for _, s := range statements {
		out = append(out, s.Text)
	}
	return out
}

func TestSemicolonsInsideAStatementDoNotEndIt(t *testing.T) {
	for d, statements := range map[sqltext.Dialect][]string{
		pg: {
			`select ';', 'it''s;', "a;""b"`,
			`select 'c:\', E'\';', e'\\'`,
			"select 1 /* a /* b; */ c; */ -- d;\n + 2",
			`select $$;$$, $a$ $$; $a$, $${1,2}$$, a$b$c`,
			`select data #>> '{a}' from t`,
			`do $x$ begin perform 1; end $x$`,
			`create function f(a int) returns int begin atomic select case when a > 0 then 1 end; select 2; end`,
			`create procedure p() begin atomic end`,
			`create rule r as on insert to t do also (insert into a values (1); insert into b values (2))`,
			`begin`,
			`end`,
			"copy t from '/x'\ndelimiter ','",
			`/*+ SeqScan(t) */ select 1`,
		},
		my: {
			"select ';', 'a\\';', \"b\\\";\", `c;\\`",
			"select 1 # it's;\n + 2 -- it's;\n + 3 /* /* ; */ + 4",
			`select 5--3`,
			`/*!40101 set @a = 1 */`,
			`begin`,
			`begin work`,
			`begin not atomic select 1; select 2; end`,
			`if @a then select 1; else select 2; end if`,
			`create table event (begin int, end int)`,
			`drop procedure if exists p`,
			`create procedure p() begin end`,
			`create procedure if not exists p() select if(1, 2, 3), repeat('a', 2), case when 1 then 2 end`,
			`create function f() returns int deterministic return case when 1 then if(1, 2, 3) end`,
			`create definer = 'a'@'b' procedure p(in n int) comment 'x' main: begin
				declare continue handler for not found begin set @done = 1; end;
				declare exit handler for sqlexception if n then set @e = 1; end if;
				select begin, t.end, end from t for update;
				if (n > 0) then set @a = case n when 1 then 2 else if(n, 1, 2) end; elseif n < 0 then begin select 1; end; end if;
				case n when 1 then select 1; else if n then select 2; end if; end case;
				l: loop leave l; end loop l;
				while n > 0 do set n = n - 1; end while;
				repeat set n = n + 1; until n > 3 end repeat;
				drop table if exists x;
			end main`,
			`create trigger g before insert on t for each row begin set new.a = 1; set new.end = 2; end`,
			`create trigger g before insert on t for each row if new.a then set new.b = 1; end if`,
			`create event e on schedule every 1 day do begin delete from a; delete from b; end`,
		},
	} {
		for _, s := range statements {
			assert.Equal(t, []string{"select 0", s, "select 9"}, texts(t, "select 0;\n"+s+";\nselect 9", d))
		}
	}
}

func TestDelimiterLinesAreObeyedAndLeftOut(t *testing.T) {
	script := "select 0;\r\nDELIMITER $$\r\ncreate procedure p() begin select '$$'; end$$\r\ndelimiter //\nselect 1 //\nDELIMITER ;\ncall p();"
	assert.Equal(t, []string{"select 0", "create procedure p() begin select '$$'; end", "select 1", "call p()"}, texts(t, script, my))
}

func TestAStatementHasTheLineOfItsFirstWord(t *testing.T) {
	statements, err := sqltext.Split("\uFEFF-- head\r\nselect\r\n1;;\r\n/* a\nb */ select 2; select 3 -- tail\n;\n-- end", pg)
	require.NoError(t, err)
	assert.Equal(t, []sqltext.Statement{{Text: "select\r\n1", Line: 2}, {Text: "select 2", Line: 5}, {Text: "select 3", Line: 5}}, statements)
}

func TestAnUnclosedQuoteIsRefusedWithItsLine(t *testing.T) {
	for _, open := range []string{`'a`, `"a`, `$a$ b`, `/* /* */`, `E'a\'`} {
		_, err := sqltext.Split("select 1;\nselect "+open+";\nselect 2", pg)
		assert.ErrorContains(t, err, "line 2: the quote or comment", open)
	}
}

func TestKeywordsAreTheLeadingWords(t *testing.T) {
	assert.Equal(t, "CREATE TEMPORARY", sqltext.Keywords("create /* c */ temporary table t", my, 2))
	assert.Equal(t, "SELECT", sqltext.Keywords("/*+ h */ ((select * from t))", pg, 3))
}

func TestNamesFollowTheirDatabasesRules(t *testing.T) {
	name, err := sqltext.ParseName(`DWD."Or""ders.订单"`, pg)
	require.NoError(t, err)
	assert.Equal(t, `"dwd"."Or""ders.订单"`, name.Quote(pg))
	name, err = sqltext.ParseName("DWD.`a``b`", my)
	require.NoError(t, err)
	assert.Equal(t, sqltext.Name{"DWD", "a`b"}, name)
	for _, bad := range []string{"", "a.", "a b c", "t; drop table u", "'t'"} {
		_, err := sqltext.ParseName(bad, pg)
		assert.ErrorContains(t, err, "is not a table name", bad)
	}
}

func BenchmarkCheck(b *testing.B) {
	script := strings.Repeat("insert into t_${n} values (${x}, 'a;${n}', $$b$$); -- c\n", 1<<16)
	b.SetBytes(int64(len(script)))
	for b.Loop() {
		require.Empty(b, sqltext.Check(script, "", lookup))
	}
}
