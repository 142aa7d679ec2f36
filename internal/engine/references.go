package engine

import (
	"errors"
	"slices"

	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/internal/store"
)

// CheckReferences refuses a file for a flow (zero for a new one) that names
// something missing, or pins a trigger id that another flow has. The
// flows in with are about to be published too, and are taken on trust.
func CheckReferences(reader record.Reader, flowID int64, file store.File, def *flow.Definition, with []string) error {
	missing := map[flow.Reference]bool{}
	for _, r := range def.References() {
		if err := find(reader.Session, r); errors.Is(err, store.ErrNotFound) {
			missing[r] = true
		} else if err != nil {
			return err
		}
	}
	if len(missing) > 0 {
		return fault.Invalid.Wrap(flow.Unknown([]byte(file.Source), missing))
	}
	if err := checkUpstreams(reader, def, with); err != nil {
		return err
	}
	return checkPins(reader.Session, flowID, def)
}

func find(s store.Session, r flow.Reference) (err error) {
	switch r.Kind {
	case flow.ToCalendar:
		_, _, err = s.Calendar(r.Name)
	case flow.ToChannel:
		_, err = s.Channel(r.Name)
	case flow.ToConnection:
		_, err = s.Connection(r.Name, 0)
	case flow.ToUser: // or whoever takes a collaborator's name later would have the rights
		_, err = s.User(r.Name)
	}
	return err
}

// checkDialects checks a file's SQL again, as its connections may have been made or changed since it was saved.
func checkDialects(s store.Session, file store.File, def *flow.Definition) error {
	if !slices.ContainsFunc(def.References(), func(r flow.Reference) bool { return r.Kind == flow.ToConnection }) {
		return nil
	}
	origins, err := s.Origins()
	if err != nil {
		return err
	}
	_, err = flow.ParseFor([]byte(file.Source), origins)
	return fault.Invalid.Wrap(err)
}

func checkPins(s store.Session, flowID int64, def *flow.Definition) error {
	for _, n := range def.Nodes {
		if n.Trigger == nil || n.Trigger.ID == "" {
			continue
		}
		holder, err := s.TriggerHolder(n.Trigger.ID)
		if err != nil {
			return err
		}
		if holder != nil && holder.FlowID != flowID && holder.InUse {
			return fault.Conflict.Errorf("node %s pins the trigger id %s, which flow %s has: choose another, or unpublish that flow and let its instances end",
				n.Name, n.Trigger.ID, holder.Flow)
		}
	}
	return nil
}
