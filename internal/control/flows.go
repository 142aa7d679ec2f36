package control

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/lineage"
)

// Flows lists every flow, as far as the caller may see it.
func (s *Service) Flows(ctx context.Context, c Caller, p client.Paging) (client.Page[client.Flow], error) {
	return pageOf(p, s.db.Session(ctx).FlowViews, func(f store.FlowView) (client.Flow, string, error) {
		return showFlow(c, f), f.Name, nil
	})
}

// Flow returns a flow, as far as the caller may see it.
func (s *Service) Flow(ctx context.Context, c Caller, name string) (client.Flow, error) {
	return readFlow(s.db.Session(ctx), c, name)
}

func readFlow(db store.Session, c Caller, name string) (client.Flow, error) {
	f, err := db.FlowView(name)
	if err != nil {
		return client.Flow{}, missing(err, "there is no flow %q", name)
	}
	shown := showFlow(c, f)
	if operate(c, &f.Flow) == nil {
		var draft store.File
		draft, err = db.Draft(f.ID)
		shown.Draft = draft.Source
	}
	return shown, err
}

func showFlow(c Caller, f store.FlowView) client.Flow {
	shown := client.Flow{Name: f.Name, Owner: f.Owner, Version: f.Version, Frozen: f.Frozen, HandedOver: f.HandedOver}
	if operate(c, &f.Flow) == nil {
		shown.Description, shown.Collaborators, shown.Cron, shown.Timezone = f.Description, f.Collaborators, f.Cron, f.Timezone
	}
	return shown
}

// SaveFlow saves a flow file as a flow's draft. Whoever saves a flow first owns it.
func (s *Service) SaveFlow(ctx context.Context, c Caller, name string, source []byte) (client.Flow, error) {
	file, def, _, err := s.readFile(ctx, c, name, source)
	if err != nil {
		return client.Flow{}, err
	}
	warnings, err := lineage.Warnings(s.db.Session(ctx), def)
	if err != nil {
		return client.Flow{}, err
	}
	saved, err := s.engine.Do(ctx, func(tx *engine.Tx) (client.Flow, error) {
		if err := c.storeDraft(tx.Session, file, def); err != nil {
			return client.Flow{}, err
		}
		return readFlow(tx.Session, c, name)
	})
	saved.Warnings = warnings
	return saved, err
}

// readFile parses a file that the caller may save under a name. The flow is zero if it is new.
func (s *Service) readFile(ctx context.Context, c Caller, name string, source []byte) (file store.File, def *flow.Definition, f *store.Flow, err error) {
	if f, err = c.flow(s.db.Session(ctx), name, edit); fault.KindOf(err) == fault.NotFound {
		f = new(store.Flow)
	} else if err != nil {
		return file, nil, nil, err
	}
	file, def, err = s.parse(ctx, s.db.Session(ctx), name, source)
	return file, def, f, err
}

func (s *Service) parse(ctx context.Context, db store.Session, name string, source []byte) (file store.File, def *flow.Definition, err error) {
	origins, err := db.Origins()
	if err != nil {
		return file, nil, err
	}
	done, err := s.startParsing(ctx)
	if err != nil {
		return file, nil, err
	}
	defer done()
	if def, err = flow.ParseFor(source, origins); err != nil {
		return file, nil, fault.Invalid.Wrap(err)
	}
	if def.Name != name {
		return file, nil, fault.Invalid.Errorf("the file's name is %s, and it was sent as %.100q: make them the same", def.Name, name)
	}
	definition, err := json.Marshal(def)
	if err != nil {
		return file, nil, err
	}
	file.Definition = string(definition)
	file.Source, err = flow.Text(source)
	return file, def, err
}

// startParsing waits for a turn to parse a flow file.
func (s *Service) startParsing(ctx context.Context) (done func(), err error) {
	select {
	case s.parsing <- struct{}{}:
		return func() { <-s.parsing }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// PlanFlow says what saving and publishing a file would do, or why that
// would be refused. The flows in with are about to be published too.
func (s *Service) PlanFlow(ctx context.Context, c Caller, name string, source []byte, with []string) (client.Plan, error) {
	plan, db := client.Plan{Flow: name, Change: client.Create}, s.reader(ctx)
	file, def, f, err := s.readFile(ctx, c, name, source)
	if err != nil {
		return plan, err
	}
	if err := engine.CheckReferences(db, f.ID, file, def, with); err != nil {
		return plan, err
	}
	if err := engine.CheckLinks(db, f.ID, def, with); err != nil {
		return plan, err
	}
	var published store.Version
	if f.VersionID != 0 {
		if published, err = db.Version(f.VersionID); err != nil {
			return plan, err
		}
		plan.Change = client.Update
	}
	if published.Definition == file.Definition && !f.HandedOver {
		plan.Change = client.Unchanged
	} else {
		plan.Diff = diff(published, store.Version{File: file})
	}
	plan.Warnings, err = lineage.Warnings(db.Session, def)
	return plan, err
}

// Publish makes a flow's draft, or an earlier version, the one that schedules use.
func (s *Service) Publish(ctx context.Context, c Caller, name string, req client.PublishRequest) (client.Flow, error) {
	target := "the draft"
	if req.Version != 0 {
		target = fmt.Sprintf("version %d again", req.Version)
	}
	var versionID int64
	published, err := s.changeFlow(ctx, c, name, edit, "publish", target, func(f *engine.Flow) error {
		err := f.Publish(req.Version, c.Name)
		versionID = f.VersionID
		return err
	})
	if err != nil {
		return published, err
	}
	db := s.reader(ctx)
	def, err := db.Definition(versionID)
	if err == nil {
		published.Warnings, err = lineage.Warnings(db.Session, def)
	}
	return published, err
}

// Unpublish stops a flow's schedule.
func (s *Service) Unpublish(ctx context.Context, c Caller, name string) (client.Flow, error) {
	return s.changeFlow(ctx, c, name, edit, "unpublish", "the flow", (*engine.Flow).Unpublish)
}

// Freeze keeps a flow from running anything new but trials.
func (s *Service) Freeze(ctx context.Context, c Caller, name string) (client.Flow, error) {
	return s.changeFlow(ctx, c, name, operate, "freeze", "the flow", func(f *engine.Flow) error { return f.SetFrozen(true) })
}

// Unfreeze undoes Freeze.
func (s *Service) Unfreeze(ctx context.Context, c Caller, name string) (client.Flow, error) {
	return s.changeFlow(ctx, c, name, operate, "unfreeze", "the flow", func(f *engine.Flow) error { return f.SetFrozen(false) })
}

// Handover gives a flow to another owner, who must publish it before it runs again.
func (s *Service) Handover(ctx context.Context, c Caller, name string, req client.HandoverRequest) (client.Flow, error) {
	owner, lookupErr := user(s.db.Session(ctx), req.Owner)
	return s.changeFlow(ctx, c, name, handOver, "handover", "to "+req.Owner, func(f *engine.Flow) error {
		if lookupErr != nil {
			return lookupErr
		}
		if owner.Disabled {
			return fault.Conflict.Errorf("%s is disabled, and cannot take a flow", owner.Name)
		}
		return f.HandOver(owner.ID)
	})
}

// DeleteFlow deletes a flow with its history.
func (s *Service) DeleteFlow(ctx context.Context, c Caller, name string) (err error) {
	for gone, target := false, "the flow"; !gone && err == nil; target = "more of its history" {
		gone, err = s.engine.Do(ctx, func(tx *engine.Tx) (bool, error) {
			f, err := holdFlow(tx, c, name, edit, "delete", target)
			if err != nil {
				return false, err
			}
			return f.Delete()
		})
	}
	return err
}

func (s *Service) changeFlow(ctx context.Context, c Caller, name string, need right, action, target string, change func(*engine.Flow) error) (client.Flow, error) {
	return s.engine.Do(ctx, func(tx *engine.Tx) (client.Flow, error) {
		f, err := holdFlow(tx, c, name, need, action, target)
		if err != nil {
			return client.Flow{}, err
		}
		if err := change(f); err != nil {
			return client.Flow{}, err
		}
		return readFlow(tx.Session, c, name)
	})
}

// holdFlow holds a flow alone for an action that the caller has the right to, and records the action.
func holdFlow(tx *engine.Tx, c Caller, name string, need right, action, target string) (*engine.Flow, error) {
	row, err := c.flow(tx.Session, name, need)
	if err != nil {
		return nil, err
	}
	f, err := tx.HoldFlow(row.ID)
	if err != nil {
		return nil, err
	}
	if err := need(c, &f.Flow); err != nil { // it may have changed hands while the lock was awaited
		return nil, err
	}
	return f, tx.InsertAudit(c.Name, action, &f.Flow, target)
}
