package engine

import (
	"context"

	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/slot"
	"github.com/sluice/sluice/internal/store"
)

// CloseSchedulesOf brings every schedule that uses a calendar up to now, each in
// a transaction of its own. Call it before SetCalendar, so that a day that is
// opened in the past starts no slot.
func (e *Engine) CloseSchedulesOf(ctx context.Context, calendar string) error {
	flows, err := e.config.DB.Session(ctx).FlowsUsing(store.UseOf(flow.ToCalendar, calendar))
	if err != nil {
		return err
	}
	return each(flows, func(row *store.Flow) error {
		return e.Transact(ctx, func(tx *Tx) error {
			f, err := tx.HoldFlow(row.ID)
			if err != nil {
				return IgnoreGone(err)
			}
			return f.closeSchedule()
		})
	})
}

// SetCalendar creates or replaces a calendar, and has the schedules that use it look again.
func (tx *Tx) SetCalendar(name string, calendar *slot.Calendar) error {
	if err := tx.SaveCalendar(name, calendar); err != nil {
		return err
	}
	flows, err := tx.FlowsUsing(store.UseOf(flow.ToCalendar, name))
	if err != nil {
		return err
	}
	return each(flows, func(f *store.Flow) error {
		if err := tx.announceSlots(f); err != nil {
			return err
		}
		return tx.put(ScheduleRings, Ref{f.ID, f.Name})
	})
}
