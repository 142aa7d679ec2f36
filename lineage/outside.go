package lineage

import (
	"slices"
	"time"

	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/store"
)

// OutsideUse is what a job in another system has reported that it read and wrote.
type OutsideUse struct {
	Namespace, Job string
	// Reads and Writes are schema.table.
	Reads, Writes []string
	At            time.Time
}

// RecordOutside adds an outside job's reads and writes to the catalog, and counts them. Repeats and
// late arrivals change nothing. It skips a name that the catalog cannot hold.
func RecordOutside(s store.Session, use OutsideUse) (int, error) {
	var accesses []store.Access
	for i, name := range slices.Concat(use.Reads, use.Writes) {
		dataset, err := flow.ParseDataset(name, nil)
		if err != nil {
			return 0, err
		}
		if a := accessTo(dataset, i >= len(use.Reads)); fits(use.Namespace, use.Job, a.Connection, a.Dataset) {
			accesses = append(accesses, a)
		}
	}
	if len(accesses) == 0 {
		return 0, nil
	}
	return len(accesses), s.RecordOutsideAccesses(accesses, use.Namespace, use.Job, use.At)
}
