package database

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/vars"
)

const (
	plannedTime = "planned_time"
	// sortableTime is a wall time whose order as text is its order in time.
	sortableTime = time.DateTime + ".999999"
)

// alignTimes spells the planned time and the timestamp columns that a condition names alike, as wall
// times at the planned time's offset. A condition compares them as text, and would otherwise get them wrong.
func (r *result) alignTimes(names []string, values vars.Set) error {
	planned, err := time.ParseInLocation(time.RFC3339, values[plannedTime].Text, time.UTC)
	if err != nil || !slices.Contains(names, plannedTime) {
		return nil //nolint:nilerr // a column has that name
	}
	for _, name := range names {
		i, _ := r.lookup(name) // an ambiguous name has been refused
		if i < 0 || r.first[i] == nil || r.heading[i].class < classTimestamp {
			continue
		}
		values[plannedTime] = vars.Value{Type: vars.Text, Text: planned.Format(sortableTime)}
		for _, offset := range []string{"", "-07", "-07:00"} { // infinity has none, and sorts right as it is
			t, err := time.ParseInLocation(time.DateTime+offset, values[name].Text, planned.Location())
			switch {
			case err != nil:
			case offset == "" && r.heading[i].class == classInstant:
				return fmt.Errorf("MySQL gives the TIMESTAMP %s without its zone, so it cannot be compared with planned_time: "+
					"select it with convert_tz(..., @@time_zone, '%s')", name, planned.Format("-07:00"))
			default:
				values[name] = vars.Value{Type: vars.Text, Text: t.In(planned.Location()).Format(sortableTime)}
			}
		}
	}
	return nil
}
