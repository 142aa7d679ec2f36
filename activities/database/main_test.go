package database_test

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/lib/pq"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/activities/database"
	"github.com/sluice/sluice/activities/executor"
	"github.com/sluice/sluice/internal/dbtest"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/vars"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

// A testDB is a new database, with a way in that shares no code with the nodes.
type testDB struct {
	executor.Database
	tb     testing.TB
	mysql  bool
	direct *sql.DB
}

func newPostgres(tb testing.TB) *testDB { tb.Helper(); return newDB(tb, dbtest.Postgres(tb)) }
func newMySQL(tb testing.TB) *testDB    { tb.Helper(); return newDB(tb, dbtest.MySQL(tb)) }

var dialects = map[string]func(testing.TB) *testDB{"postgres": newPostgres, "mysql": newMySQL}

func newDB(tb testing.TB, address string) *testDB {
	tb.Helper()
	u, err := url.Parse(address)
	require.NoError(tb, err)
	db := &testDB{tb: tb, mysql: u.Scheme == "mysql"}
	db.Name, db.User, db.URL = u.Scheme+"_"+u.Path[1:], u.User.Username(), u.Scheme+"://"+u.Host+u.Path
	db.Password, _ = u.User.Password()
	if db.mysql {
		address = fmt.Sprintf("%s:%s@tcp(%s)%s?multiStatements=true&time_zone=%%27%%2B00%%3A00%%27", db.User, db.Password, u.Host, u.Path)
	}
	db.direct, err = sql.Open(u.Scheme, address)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, db.direct.Close()) })
	return db
}

func onBoth(t *testing.T, test func(t *testing.T, db *testDB)) {
	t.Helper()
	for name, create := range dialects {
		t.Run(name, func(t *testing.T) { test(t, create(t)) })
	}
}

func inAllDirections(t *testing.T, test func(t *testing.T, from, to *testDB)) {
	t.Helper()
	for source, createSource := range dialects {
		for target, createTarget := range dialects {
			t.Run(source+" to "+target, func(t *testing.T) { test(t, createSource(t), createTarget(t)) })
		}
	}
}

// pick returns the text for the database's dialect.
func (db *testDB) pick(postgres, mysql string) string {
	if db.mysql {
		return mysql
	}
	return postgres
}

func (db *testDB) exec(script string, args ...any) {
	db.tb.Helper()
	_, err := db.direct.Exec(script, args...)
	require.NoError(db.tb, err)
}

// rows returns each row with its values joined by "|".
func (db *testDB) rows(query string) []string {
	db.tb.Helper()
	rows, err := db.direct.Query(query)
	require.NoError(db.tb, err)
	defer rows.Close()
	columns, err := rows.Columns()
	require.NoError(db.tb, err)
	var lines []string
	for rows.Next() {
		values, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		require.NoError(db.tb, rows.Scan(targets...))
		for i, value := range values {
			if columns[i] = value.String; !value.Valid {
				columns[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(columns, "|"))
	}
	require.NoError(db.tb, rows.Err())
	return lines
}

func (db *testDB) sleep() string { return db.pick("pg_sleep(600)", "sleep(600)") }

// series is a table of the numbers 1 to n, in the column seq.
func (db *testDB) series(n int) string {
	return fmt.Sprintf(db.pick("generate_series(1, %d) seq", "seq_1_to_%d"), n)
}

// sleepers counts the queries that are sleeping in the database.
func (db *testDB) sleepers() int {
	return len(db.rows(db.pick(
		"select 1 from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'",
		"select 1 from information_schema.processlist where db = database() and state = 'User sleep'")))
}

func (db *testDB) awaitSleepers(n int) {
	db.tb.Helper()
	require.Eventually(db.tb, func() bool { return db.sleepers() == n }, time.Minute, 10*time.Millisecond)
}

// An attempt is a node with all that it needs to execute.
type attempt struct {
	job     executor.Job
	worker  *database.Executors
	log     *logBuffer
	journal *journal
}

func newAttempt(node *flow.Node, dbs ...*testDB) *attempt {
	a := &attempt{worker: database.New(), log: &logBuffer{}, journal: &journal{}}
	a.job = executor.Job{Node: node, Log: a.log, Journal: executor.Journal{Write: a.journal.write}, Databases: map[string]executor.Database{}, Vars: vars.Set{
		"dt":           {Type: vars.Text, Text: "20270101"},
		"bizdate":      {Type: vars.Date, Text: "2027-01-01"},
		"planned_time": {Type: vars.Text, Text: "2027-01-02T02:00:00+08:00"},
	}}
	for _, db := range dbs {
		a.job.Databases[db.Name] = db.Database
	}
	return a
}

func (db *testDB) sql(script string) *attempt {
	return newAttempt(&flow.Node{SQL: &flow.SQL{Connection: db.Name, Script: flow.Script(script), Transaction: true}}, db)
}

func (db *testDB) check(query, expect string) *attempt {
	condition, err := vars.ParseCondition(expect)
	require.NoError(db.tb, err)
	return newAttempt(&flow.Node{Check: &flow.Check{Connection: db.Name, Query: flow.Script(query), Expect: condition}}, db)
}

func (db *testDB) transfer(query string, to *testDB, table, before string) *attempt {
	return newAttempt(&flow.Node{Transfer: &flow.Transfer{
		From: flow.Source{Connection: db.Name, Query: flow.Script(query)},
		To:   flow.Target{Connection: to.Name, Table: table, Before: flow.Script(before)},
	}}, db, to)
}

func (a *attempt) withText(name, text string) *attempt {
	a.job.Vars[name] = vars.Value{Type: vars.Text, Text: text, Bound: true}
	return a
}

func (a *attempt) withOutputs(declared vars.Declarations) *attempt {
	a.job.Node.Outputs = declared
	return a
}

func (a *attempt) withoutTransaction() *attempt {
	a.job.Node.SQL.Transaction = false
	return a
}

func (a *attempt) execute(ctx context.Context) (vars.Literals, error) {
	executors := map[flow.Kind]executor.Executor{flow.KindSQL: a.worker.SQL(), flow.KindCheck: a.worker.Check(), flow.KindTransfer: a.worker.Transfer()}
	return executors[a.job.Node.Kind()].Execute(ctx, a.job)
}

func (a *attempt) succeeds(tb testing.TB) vars.Literals {
	tb.Helper()
	outputs, err := a.execute(tb.Context())
	require.NoError(tb, err, a.log.String())
	return outputs
}

func (a *attempt) fails(tb testing.TB, parts ...string) {
	tb.Helper()
	_ = a.reason(tb, parts...) // It has been checked.
}

// reason checks that the node fails with one line that has all the parts.
func (a *attempt) reason(tb testing.TB, parts ...string) error {
	tb.Helper()
	_, err := a.execute(tb.Context())
	require.Error(tb, err, a.log.String())
	require.NotContains(tb, err.Error(), "\n")
	for _, part := range parts {
		require.ErrorContains(tb, err, part)
	}
	return err
}

// start executes in the background, and returns a function that waits for the end.
func (a *attempt) start(ctx context.Context) (wait func() error) {
	done := make(chan error, 1)
	go func() {
		_, err := a.execute(ctx)
		done <- err
	}()
	return func() error { return <-done }
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func number(text string) vars.Literal { return vars.Literal{Text: text, Number: true} }
