package record

import (
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/slot"
)

// Occurs reports whether anything will ever start one of a flow's slots. Nothing starts a
// subscriber's if a flow that it subscribes to, directly or through others, has none for it.
type Occurs func(slot.Slot) bool

// Occurrence works out which of a definition's slots occur. Those from
// before an upstream's schedule began do, since a backfill can reach them.
func (r Reader) Occurrence(def *flow.Definition) (Occurs, error) {
	return occurrence{r, map[string]*source{}}.of(def)
}

type occurrence struct {
	Reader
	sources map[string]*source
}

// source is a flow that is subscribed to.
type source struct {
	schedule slot.Schedule
	occurs   Occurs
	known    map[int64]bool // by planned time, as several paths may lead to one flow
}

func (o occurrence) of(def *flow.Definition) (Occurs, error) {
	if def.Subscribe == nil {
		return always, nil
	}
	sources := make([]*source, len(def.Subscribe.To))
	for i, upstream := range def.Subscribe.To {
		var err error
		if sources[i], err = o.source(upstream.Flow); err != nil {
			return nil, err
		}
	}
	return func(at slot.Slot) bool {
		for _, s := range sources {
			if !s.has(def.Subscribe.Per, at) {
				return false
			}
		}
		return true
	}, nil
}

func always(slot.Slot) bool { return true }

func (o occurrence) source(name string) (*source, error) {
	if s := o.sources[name]; s != nil {
		return s, nil
	}
	s := &source{known: map[int64]bool{}}
	o.sources[name] = s
	_, def, err := o.upstream(name)
	if err != nil {
		return nil, err
	}
	if s.schedule, err = o.Slots(def); err != nil {
		return nil, err
	}
	s.schedule.Start = slot.Date{}
	s.occurs, err = o.of(def)
	return s, err
}

// has reports whether the source has a slot that occurs for one of a subscriber's.
func (s *source) has(per flow.Per, at slot.Slot) bool {
	if per == flow.PerSlot {
		same, err := s.schedule.ByTime(at.PlannedTime)
		return err == nil && s.recall(same)
	}
	for ofDay := range s.schedule.Range(at.BizDate, at.BizDate) {
		if s.recall(ofDay) {
			return true
		}
	}
	return false
}

func (s *source) recall(at slot.Slot) bool {
	key := at.PlannedTime.Unix()
	if _, known := s.known[key]; !known {
		s.known[key] = false // the last versions of unpublished flows may form a cycle
		s.known[key] = s.occurs(at)
	}
	return s.known[key]
}
