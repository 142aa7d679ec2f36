package engine

import (
	"errors"

	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/state"
	"github.com/sluice/sluice/internal/store"
	"github.com/sluice/sluice/lineage"
)

// NumberedVersion returns a version of a flow by its number.
func NumberedVersion(s store.Session, f *store.Flow, number int) (store.Version, error) {
	v, err := s.NumberedVersion(f.ID, number)
	if errors.Is(err, store.ErrNotFound) {
		err = fault.NotFound.Errorf("flow %s has no version %d: `sluice flow versions %[1]s` lists them", f.Name, number)
	}
	return v, err
}

// versionFor returns the version that an instance of a kind runs: for a trial
// a snapshot of the draft, else the one with that number, by default the published one.
func (f *Flow) versionFor(kind state.Kind, number int, by string) (int64, error) {
	switch {
	case kind == state.Trial:
		if id, err := f.tx.SnapshotOfDraft(f.ID); err != nil {
			return 0, err
		} else if id != nil {
			return *id, nil
		}
		file, err := f.tx.Draft(f.ID)
		if err != nil {
			return 0, err
		}
		return f.snapshot(file, false, by)
	case number != 0:
		v, err := NumberedVersion(f.tx.Session, &f.Flow, number)
		if err != nil || f.HandedOver { // then nothing runs anyway, and a preview may be had
			return v.ID, err
		}
		return v.ID, MayExecute(&f.Flow, v.ID)
	case f.VersionID == 0:
		return 0, fault.Conflict.Errorf("flow %s is not published: publish it, or run a trial", f.Name)
	default:
		return f.VersionID, nil
	}
}

// snapshot stores a file as a version, once everything that it names is there.
func (f *Flow) snapshot(file store.File, numbered bool, by string) (int64, error) {
	def, err := flow.Decode([]byte(file.Definition))
	if err != nil {
		return 0, err
	}
	if err := CheckReferences(f.tx.Reader, f.ID, file, def, nil); err != nil {
		return 0, err
	}
	if err := checkDialects(f.tx.Session, file, def); err != nil {
		return 0, err
	}
	if err := f.watchUpstreams(def); err != nil {
		return 0, err
	}
	v := store.Version{File: file, FlowID: f.ID, Timezone: def.Zone().String(), CreatedBy: by, CreatedAt: f.tx.now}
	if scheduled(def) {
		v.Cron = def.Schedule.Cron.String()
	}
	v.Uses = usesOf(def)
	for _, n := range def.Nodes {
		if n.Trigger == nil {
			continue
		}
		if err := f.pin(n.Trigger.ID); err != nil {
			return 0, err
		}
	}
	if v.ID, err = f.tx.InsertVersion(v, numbered); err != nil || !numbered {
		return v.ID, err
	}
	if err := lineage.Publish(f.tx.Session, f.ID, v.ID, def); err != nil {
		return 0, err
	}
	return v.ID, f.relink(def)
}

// usesOf returns the marks by which a version can be found.
func usesOf(def *flow.Definition) (uses store.Names) {
	for _, r := range def.References() {
		uses = append(uses, string(store.UseOf(r.Kind, r.Name)))
	}
	for _, n := range def.Nodes {
		if n.Trigger == nil {
			continue
		}
		uses = append(uses, string(store.UseOfTrigger(n.TriggerID())))
		if job := n.Trigger.OpenLineage; job != nil {
			uses = append(uses, string(store.UseOfJob(job.Namespace, job.Name)))
		}
	}
	return uses
}

// pin takes a pinned trigger id for the flow. CheckReferences has found it free.
func (f *Flow) pin(id string) error {
	if id == "" {
		return nil
	}
	var from int64
	holder, err := f.tx.TriggerHolder(id)
	switch {
	case err != nil:
		return err
	case holder != nil && holder.FlowID == f.ID:
		return nil
	case holder != nil && holder.InUse:
		return store.ErrRetry
	case holder != nil:
		from = holder.FlowID
	}
	if err = f.tx.PinTrigger(id, from, f.ID); errors.Is(err, store.ErrNotFound) {
		return store.ErrRetry
	}
	return err
}
