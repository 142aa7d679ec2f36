package lineage

import (
	"time"

	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/slot"
)

// daysCompared is enough to meet a weekly or a monthly rhythm.
const daysCompared = 35

// rhythm is when a flow runs.
type rhythm struct {
	slot.Schedule
	occurs record.Occurs
}

func rhythmOf(r record.Reader, def *flow.Definition) (rhythm, error) {
	schedule, err := r.Slots(def)
	if err != nil {
		return rhythm{}, err
	}
	schedule.Start, schedule.End = slot.Date{}, slot.Date{}
	occurs, err := r.Occurrence(def)
	return rhythm{schedule, occurs}, err
}

// firstOf returns a bizdate's first slot, if that occurs.
func (r rhythm) firstOf(day slot.Date) (slot.Slot, bool) {
	for at := range r.Range(day, day) {
		return at, r.occurs(at)
	}
	return slot.Slot{}, false
}

func (r rhythm) latestIsOfSameDay(at slot.Slot) bool {
	only, several := r.ByDate(at.BizDate)
	latest, _ := r.Prev(at.PlannedTime.Add(time.Nanosecond))
	return several == nil && latest.PlannedTime.Equal(only.PlannedTime)
}

// windowsFor chooses the window in which a draft should wait for each of some flows.
func windowsFor(r record.Reader, draft *flow.Definition, writers []string, now time.Time) (map[string]flow.Window, error) {
	windows := map[string]flow.Window{}
	reads, err := rhythmOf(r, draft)
	if fault.KindOf(err) != 0 { // a draft may name what is not there yet
		return windows, nil
	} else if err != nil {
		return nil, err
	}
	for _, name := range writers {
		if _, known := windows[name]; !known && name != draft.Name {
			if windows[name], err = windowFor(r, reads, name, now); err != nil {
				return nil, err
			}
		}
	}
	return windows, nil
}

// windowFor chooses the window in which a draft should wait for a flow. That is the same day, for which it
// returns "", unless the flow lacks some of the draft's days and on the others its latest slot is that day's only one.
func windowFor(r record.Reader, reads rhythm, writer string, now time.Time) (flow.Window, error) {
	f, err := r.FlowByName(writer)
	if err != nil {
		return "", err
	}
	def, err := r.Current(&f)
	if err != nil || def.Schedule == nil && def.Subscribe == nil {
		return "", err
	}
	writes, err := rhythmOf(r, def)
	if err != nil {
		return "", err
	}
	var window flow.Window
	for n := range daysCompared {
		day := slot.DateOf(now).AddDays(n)
		reading, runs := reads.firstOf(day)
		switch _, written := writes.firstOf(day); {
		case !runs:
		case !written:
			window = flow.Latest
		case !writes.latestIsOfSameDay(reading):
			return "", nil
		}
	}
	return window, nil
}
