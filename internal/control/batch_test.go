package control

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// batchSizes has some callers each do ten jobs in a row, and returns the size of each batch.
func batchSizes(t *testing.T, callers int, linger time.Duration) (sizes []int) {
	t.Helper()
	b := newBatcher(func(batch []*job) error {
		time.Sleep(commitLinger)
		sizes = append(sizes, len(batch))
		for _, j := range batch {
			j.finish(nil)
		}
		return nil
	}, linger)
	var all sync.WaitGroup
	for i := range callers {
		all.Go(func() {
			for range 10 {
				time.Sleep(time.Duration(i+1) * time.Microsecond)
				j := new(newJob())
				b.add("", j)
				assert.NoError(t, j.wait(t.Context()))
			}
		})
	}
	all.Wait()
	time.Sleep(linger) // for the last batch's
	return sizes
}

func TestCallersWhoHaveJustBeenAnsweredShareTheNextBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		assert.NotContains(t, batchSizes(t, 8, 0), 8)
		assert.Equal(t, []int{1, 7, 8, 8, 8, 8, 8, 8, 8, 8, 8}, batchSizes(t, 8, commitLinger))
	})
}

func TestACallerWhoIsAloneWaitsForNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const linger = time.Hour
		began := time.Now()
		assert.Len(t, batchSizes(t, 1, linger), 10)
		assert.Equal(t, linger+10*(commitLinger+time.Microsecond), time.Since(began))
	})
}
