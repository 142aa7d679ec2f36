package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/record"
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
	if err := CheckReferences(f.tx.Reader, f.ID, def, nil); err != nil {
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

// checkDialects checks a file's SQL again, as its connections may have been made or changed since it was saved.
func checkDialects(s store.Session, file store.File, def *flow.Definition) error {
	if !slices.ContainsFunc(def.Nodes, func(n *flow.Node) bool { return len(n.Connections()) > 0 }) {
		return nil
	}
	origins, err := s.Origins()
	if err != nil {
		return err
	}
	_, err = flow.ParseFor([]byte(file.Source), origins)
	return fault.Invalid.Wrap(err)
}

// usesOf returns the marks by which a version can be found.
func usesOf(def *flow.Definition) (uses store.Names) {
	for _, r := range references(def) {
		uses = append(uses, string(r.use))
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

// reference is something outside a flow that its definition names.
type reference struct {
	kind, name string
	use        store.Use
	find       func(store.Session) error
}

func references(def *flow.Definition) []reference {
	var all []reference
	if def.Schedule != nil && def.Schedule.Calendar != "" {
		name := def.Schedule.Calendar
		all = append(all, reference{"calendar", name, store.UseOfCalendar(name), func(s store.Session) error {
			_, _, err := s.Calendar(name)
			return err
		}})
	}
	for _, rule := range def.Alerts {
		for _, name := range rule.To {
			all = append(all, reference{"channel", name, store.UseOfChannel(name), func(s store.Session) error {
				_, err := s.Channel(name)
				return err
			}})
		}
	}
	for _, n := range def.Nodes {
		for _, name := range n.Connections() {
			all = append(all, reference{"connection", name, store.UseOfConnection(name), func(s store.Session) error {
				_, err := s.Connection(name, 0)
				return err
			}})
		}
	}
	slices.SortFunc(all, func(a, b reference) int { return strings.Compare(string(a.use), string(b.use)) })
	return slices.CompactFunc(all, func(a, b reference) bool { return a.use == b.use })
}

// CheckReferences refuses a definition for a flow (zero for a new one) that
// names something missing, or pins a trigger id that another flow has. The
// flows in with are about to be published too, and are taken on trust.
func CheckReferences(reader record.Reader, flowID int64, def *flow.Definition, with []string) error {
	s := reader.Session
	var missing []string
	for _, r := range references(def) {
		if err := r.find(s); errors.Is(err, store.ErrNotFound) {
			missing = append(missing, fmt.Sprintf("there is no %s %s (an admin adds it with `sluice %[1]s set %[2]s`)", r.kind, r.name))
		} else if err != nil {
			return err
		}
	}
	for _, name := range def.Collaborators { // or whoever takes the name later would have the rights
		if _, err := s.User(name); errors.Is(err, store.ErrNotFound) {
			missing = append(missing, fmt.Sprintf("there is no user %s to be a collaborator (an admin adds them with `sluice user create %[1]s`)", name))
		} else if err != nil {
			return err
		}
	}
	if len(missing) > 0 {
		return fault.Invalid.Errorf("flow %s cannot run: %s", def.Name, strings.Join(missing, "; "))
	}
	if err := checkUpstreams(reader, def, with); err != nil {
		return err
	}
	return checkPins(s, flowID, def)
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
