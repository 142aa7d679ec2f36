package control

import (
	"context"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/slot"
	"github.com/sluice/sluice/internal/store"
)

// Calendars lists the calendars by name.
func (s *Service) Calendars(ctx context.Context, _ Caller, p client.Paging) (client.Page[client.Calendar], error) {
	return pageOf(p, s.db.Session(ctx).Calendars, asIs(func(c client.Calendar) string { return c.Name }))
}

// Calendar returns a calendar, with its corrections.
func (s *Service) Calendar(ctx context.Context, _ Caller, name string) (client.Calendar, error) {
	calendar, updatedAt, err := s.db.Session(ctx).Calendar(name)
	if err != nil {
		return client.Calendar{}, missing(err, "there is no calendar %q", name)
	}
	shown := client.Calendar{Name: name, UpdatedAt: updatedAt}
	for _, day := range calendar.Corrections() {
		shown.Days = append(shown.Days, client.CalendarDay(day))
	}
	return shown, nil
}

// SetCalendar creates or replaces a calendar from a CSV file.
func (s *Service) SetCalendar(ctx context.Context, c Caller, name string, csv []byte) (client.Calendar, error) {
	if err := c.needAdmin(); err != nil {
		return client.Calendar{}, err
	}
	if err := checkName("calendar", name); err != nil {
		return client.Calendar{}, err
	}
	calendar, err := slot.ParseCalendar(csv)
	if err != nil {
		return client.Calendar{}, fault.Invalid.Wrap(err)
	}
	if err := s.engine.CloseSchedulesOf(ctx, name); err != nil {
		return client.Calendar{}, err
	}
	err = s.engine.Transact(ctx, func(tx *engine.Tx) error {
		if err := tx.SetCalendar(name, calendar); err != nil {
			return err
		}
		return tx.InsertAudit(c.Name, "set", nil, "calendar "+name)
	})
	if err != nil {
		return client.Calendar{}, err
	}
	return s.Calendar(ctx, c, name)
}

// DeleteCalendar deletes a calendar that no published flow uses.
func (s *Service) DeleteCalendar(ctx context.Context, c Caller, name string) error {
	return s.administer(ctx, c, "delete", "calendar "+name, func(db store.Session) error {
		if err := checkUnused(db, store.UseOf(flow.ToCalendar, name)); err != nil {
			return err
		}
		return missing(db.DeleteCalendar(name), "there is no calendar %q", name)
	})
}
