//nolint:thelper // The closures given to onBoth and its like are tests, not helpers.
package database_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestValuesArriveUnchanged(t *testing.T) {
	create := func(db *testDB) {
		db.exec(db.pick(
			`create table t (id int, s text, amount numeric(40, 10), f4 real, f8 float8, ok bool, bits bit(10), d date, clock time,
				at timestamp, instant timestamptz, doc json, raw bytea, big numeric(20))`,
			`create table t (id int, s text, amount decimal(40, 10), f4 float, f8 double, ok bool, bits bit(10), d date, clock time(6),
				at datetime(6), instant timestamp(6) null, doc json, raw blob, big bigint unsigned)`))
	}
	everyByte := make([]byte, 256)
	for i := range everyByte {
		everyByte[i] = byte(i)
	}
	fill := func(db *testDB) {
		db.exec(fmt.Sprintf(`insert into t values (1, %s, -123456789012345678901234567890.0123456789, 1.2345678, 0.30000000000000004, true, b'1000000001',
			'1000-01-01', '23:59:59.000001', '2024-03-10 02:30:00.123456', '2024-11-03 05:30:00.5%s', %s, %s, 18446744073709551615)`,
			db.pick("$1", "?"), db.pick("+00", ""), db.pick("$2", "?"), db.pick("$3", "?")),
			"订单😀 \t\r\n\f\v\b\x1a\\ \\N \\. 'a' \"b\" ", `{"k": "订\n\"", "n": [1.5]}`, everyByte)
		db.exec(`insert into t (id) values (0);
			insert into t (id, s, raw, ok, f8, f4) values (2, '', '', false, 1e308, 1e-30), (3, 'NULL', '0', null, 5e-324, 16777216)`)
		db.exec(db.pick(`insert into t (id, s) values (4, '\N'), (5, '\.')`, `insert into t (id, s) values (4, '\\N'), (5, '\\.')`))
	}
	dump := func(db *testDB) []string {
		return db.rows(db.pick("select t::text from t order by id", "select t.*, cast(f4 as double) from t order by id"))
	}
	byEveryPath(t, func(t *testing.T, from, to *testDB) {
		create(from)
		create(to)
		fill(from)
		fill(to)
		want := dump(to)
		require.Len(t, want, 6)
		from.URL += from.pick("?timezone=America/New_York&options=-c%20extra_float_digits%3D-3%20-c%20datestyle%3DGerman%20-c%20bytea_output%3Descape", "?time_zone=-03:30")
		to.URL += to.pick("?timezone=Asia/Shanghai", "?time_zone=%2B05:45")
		from.transfer("select * from t", to, "t", "delete from t").succeeds(t)
		assert.Equal(t, want, dump(to))
	})
}

func TestAValueThatDoesNotFitFailsAndNamesItsColumn(t *testing.T) {
	byEveryPath(t, func(t *testing.T, from, to *testDB) {
		at := from.pick("timestamp '%s'", "cast('%s' as datetime(6))")
		for i, c := range []struct{ column, fits, misfit string }{
			{"varchar(3)", "'订单😀'", "'abcd'"},
			{"varchar(3)", "'ab '", "'abc '"},
			{"smallint", "12.00", "32768"},
			{"int", "1e3", "1.5"},
			{"int", "'-7'", "'seven'"},
			{"int not null", "0", "null"},
			{"decimal(5, 2)", "1.2300", "1.234"},
			{"decimal(5, 2)", "999.99", "1000"},
			{to.pick("real", "float"), "0.1", "16777217"},
			{"double precision", "9007199254740992", "9007199254740993"},
			{"date", fmt.Sprintf(at, "2027-01-01 00:00:00"), fmt.Sprintf(at, "2027-01-01 00:00:01")},
			{"date", "'2027-02-28'", "'2027-02-30'"},
			{"time(0)", "'10:00:00'", fmt.Sprintf(at, "2027-01-01 10:00:00")},
			{to.pick("timestamp(3)", "datetime(3)"), fmt.Sprintf(at, "2027-01-01 00:00:00.123"), fmt.Sprintf(at, "2027-01-01 00:00:00.1234")},
			{"bit(2)", "3", "4"},
			{"text", from.pick(`'\x41'::bytea`, "x'41'"), from.pick(`'\xff'::bytea`, "x'ff'")},
			{to.pick("numeric(3, 1)[]", "char(5)"), "'{1.5}'", to.pick("'{1.55}'", "'a '")},
			{to.pick("numeric(3, -1)", "binary(2)"), "'10'", "'1'"},
			{to.pick("json", "timestamp not null"), to.pick("'1'", "'2027-01-01'"), to.pick("'{'", "null")},
		} {
			table := fmt.Sprint("t", i)
			to.exec(fmt.Sprintf("create table %s (id int, tight %s)", table, c.column))
			from.transfer("select 1 as id, "+c.fits+" as tight", to, table, "").succeeds(t)
			from.transfer("select 2 as id, "+c.misfit+" as tight", to, table, "delete from "+table).fails(t, "tight")
			assert.Equal(t, []string{"1"}, to.rows("select id from "+table), c)
		}
	})
}

func TestPostgresIsNotLeftToCutAnIntervalOrDropAnOffset(t *testing.T) {
	db := newPostgres(t)
	for i, c := range []struct{ column, fits, misfit string }{
		{"interval hour to minute", "time '01:20:00'", "time '01:20:00.5'"},
		{"interval hour", "interval '1 day 10 hours'", "interval '10 minutes'"},
		{"interval day", "interval '1 month 10 days'", "interval '1 day 10 hours'"},
		{"interval month", "interval '14 months'", "interval '1 month 1 day'"},
		{"interval year", "interval '24 months'", "interval '14 months'"},
		{"interval day to second(0)", "interval '-1 day -00:00:01'", "interval '0.5 s'"},
		{"timestamp", "'2027-01-01T10:00:00Z'", "'2027-01-01T10:00:00+02:00'"},
		{"time", "timetz '10:00+00'", "timetz '10:00-02'"},
	} {
		table := fmt.Sprint("t", i)
		db.exec(fmt.Sprintf("create table %s (tight %s)", table, c.column))
		db.transfer("select "+c.fits+" as tight", db, table, "").succeeds(t)
		db.transfer("select "+c.misfit+" as tight", db, table, "").fails(t, "tight", "would")
	}
}

func TestNULInTextNamesItsColumn(t *testing.T) {
	from, to := newMySQL(t), newPostgres(t)
	to.exec("create table t (note text)")
	from.transfer(`select 'a\0b' as note`, to, "t", "").fails(t, "column note", "NUL")
}

func TestAServerThatListsNoWarningsStillCannotCutAValue(t *testing.T) {
	db := newMySQL(t)
	db.exec("create table t (s varchar(1)); set global max_error_count = 0")
	defer db.exec("set global max_error_count = default")
	db.transfer("select 'ab' as s", db, "t", "").fails(t, "max_error_count")
	assert.Empty(t, db.rows("select s from t"))
}

func TestZeroStaysZeroInAnAutoIncrementColumn(t *testing.T) {
	db := newMySQL(t)
	db.exec("create table t (id int auto_increment primary key)")
	db.transfer("select 0 as id", db, "t", "").succeeds(t)
	assert.Equal(t, []string{"0"}, db.rows("select id from t"))
}

func TestATimeWithoutAZoneIsInItsConnectionsZone(t *testing.T) {
	inAllDirections(t, func(t *testing.T, from, to *testDB) {
		from.exec(from.pick("create table t (a timestamptz, b timestamp); insert into t values ('2027-01-01 00:00+00', '2027-01-01 08:00')",
			"create table t (a timestamp null, b datetime); insert into t values ('2027-01-01 00:00', '2027-01-01 08:00')"))
		to.exec(to.pick("create table t (a timestamp, b timestamptz)", "create table t (a datetime, b timestamp null)"))
		for _, db := range []*testDB{from, to} {
			db.URL += db.pick("?timezone=Asia/Shanghai", "?time_zone=%2B08:00")
		}
		from.transfer("select * from t where a = '2027-01-01 08:00'", to, "t", "").succeeds(t)
		assert.Equal(t, []string{"2027-01-01 08:00:00|2027-01-01 00:00:00"}, to.rows(to.pick("select a::text, (b at time zone 'UTC')::text from t", "select * from t")))
	})
}

func TestInstantsSurviveTheHourThatAClockChangeRepeats(t *testing.T) {
	db := newMySQL(t)
	// New York in 2024, since a new server knows no zones.
	db.exec(`replace into mysql.time_zone values (1, 'N');
		replace into mysql.time_zone_name values ('America/New_York', 1);
		replace into mysql.time_zone_transition_type values (1, 0, -18000, 0, 'EST'), (1, 1, -14400, 1, 'EDT');
		replace into mysql.time_zone_transition values (1, 1710054000, 1), (1, 1730613600, 0)`)
	db.exec(`create table a (instant timestamp null, wall datetime); create table b (instant timestamp null, wall timestamp null);
		insert into a values ('2024-11-03 05:30', '2024-07-01 12:00'), ('2024-11-03 06:30', '2024-12-01 12:00')`)
	db.URL += "?time_zone=America/New_York"
	// A LIMIT makes the server copy the rows first.
	for _, query := range []string{"select * from a", "select * from a order by wall limit 2"} {
		if strings.Contains(db.rows("select version()")[0], "MariaDB") {
			db.transfer(query, db, "b", "delete from b").succeeds(t)
		} else {
			db.transfer(query, db, "b", "delete from b").fails(t, "column instant", "clock change")
			db.transfer("set time_zone = '+00:00'; "+query, db, "b", "delete from b").succeeds(t)
		}
		assert.Equal(t, []string{"2024-11-03 05:30:00|2024-07-01 16:00:00", "2024-11-03 06:30:00|2024-12-01 17:00:00"}, db.rows("select * from b order by 1"))
	}
}
