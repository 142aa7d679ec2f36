package store

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/sluice/sluice/internal/dbtest"
)

// Whatever the statistics say, then, the planner cannot pick an index on which it would read a whole stream.
func TestOnlyOneIndexCanServeEachLookupOfAnArrivingEvent(t *testing.T) {
	t.Parallel()
	checkOnlyIndex(t, "events_by_seq", lastSeq(`'f.t'`, `'live'`, `now()`))
	checkOnlyIndex(t, "events_by_sender_id", idBySenderID(`'f.t'`, `'live'`, `now()`, `'load-1'`))
}

func checkOnlyIndex(t *testing.T, index, lookup string) {
	t.Helper()
	db, err := Open(t.Context(), dbtest.Postgres(t))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	s := db.Session(t.Context())
	plan := func() string {
		lines, err := s.many[string](`explain select ` + lookup)
		require.NoError(t, err)
		return strings.Join(lines, "\n")
	}
	assert.Contains(t, plan(), index)
	require.NoError(t, s.exec(`drop index `+index))
	assert.Contains(t, plan(), "Seq Scan on events")
}
