//nolint:thelper // The closures given to onBoth and its like are tests, not helpers.
package database_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/sluice/sluice/activities/executor"
	"github.com/sluice/sluice/internal/vars"
)

func TestACheckSeesTypedColumnsBeforeVariables(t *testing.T) {
	onBoth(t, func(t *testing.T, db *testDB) {
		outputs := db.check("select 10 as n, 0.5 as ratio, date '2027-01-01' as d, 'mine' as dt, 1 = 1 as ok",
			"n > 9 and ratio < 1 and d == bizdate and dt == 'mine' and ok == 1").withOutputs(vars.Declarations{"n": {Type: vars.Int}}).succeeds(t)
		assert.Equal(t, vars.Literals{"n": number("10")}, outputs)
	})
}

func TestACheckComparesTimestampsWithThePlannedTimeAsTimes(t *testing.T) {
	onBoth(t, func(t *testing.T, db *testDB) {
		db.check("select timestamp '2027-01-02 01:59:59.5' as early, timestamp '2027-01-02 02:00:00.0' as same, timestamp '2027-01-02 23:00:00' as late",
			"early < planned_time and same == planned_time and late > planned_time and early > bizdate").succeeds(t)

		db.exec("create table t (at " + db.pick("timestamptz", "timestamp") + ")")
		db.exec(db.pick("set timezone = 'UTC'", "set time_zone = '+00:00'") + "; insert into t values ('2027-01-01 18:00:01')")
		instant := db.check("select max(at) as latest from t", "latest > planned_time")
		if db.pick("postgres", "") == "" {
			assert.NotErrorIs(t, instant.reason(t, "convert_tz(..., @@time_zone, '+08:00')"), executor.ErrUnmet)
			instant = db.check("select convert_tz(max(at), @@time_zone, '+08:00') as latest from t", "latest > planned_time")
		}
		instant.succeeds(t)
	})
}

func TestAnUnmetCheckSaysWhatItSaw(t *testing.T) {
	onBoth(t, func(t *testing.T, db *testDB) {
		db.exec("create table t (n int)")
		for query, want := range map[string]string{
			"select count(*) as dt from t": "dt > 0 does not hold with dt = 0",
			"select max(n) as dt from t":   "dt = NULL",
			"select n as dt from t":        "no row",
		} {
			assert.ErrorIs(t, db.check(query, "dt > 0").reason(t, want), executor.ErrUnmet)
		}
	})
}

func TestABrokenCheckIsNotWorthAnotherTry(t *testing.T) {
	onBoth(t, func(t *testing.T, db *testDB) {
		for query, want := range map[string]string{
			"select 1 as n union select 2": "2 rows",
			"select 1 as m":                "expect uses n",
			"select 'a' as n":              "mismatched types",
			"select nope":                  "nope",
			"-- nothing":                   "only comments",
		} {
			assert.NotErrorIs(t, db.check(query, "n > 0").reason(t, want), executor.ErrUnmet)
		}
	})
}

func TestACheckCannotWrite(t *testing.T) {
	onBoth(t, func(t *testing.T, db *testDB) {
		db.exec("create table t (n int); insert into t values (1)")
		for _, write := range []string{"delete from t", "drop table t", "commit; delete from t"} {
			err := db.check(write, "n > 0").reason(t)
			assert.Regexp(t, "(?i)read.only", err.Error())
			assert.Equal(t, []string{"1"}, db.rows("select n from t"))
		}
	})
}
