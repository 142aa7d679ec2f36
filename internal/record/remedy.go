package record

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/state"
)

// Reason says which slots an unmet need waits for, and what mends them.
func (n Need) Reason(now time.Time) string {
	const listed = 5
	unmet := n.Unmet()
	if len(unmet) == 0 {
		return fmt.Sprintf("Flow %s has no slot in the window; a dependency with `over: latest` would take its last one.", n.Flow)
	}
	var parts []string
	for _, s := range unmet[:min(len(unmet), listed)] {
		parts = append(parts, n.describe(s))
	}
	if len(unmet) > listed {
		parts = append(parts, fmt.Sprintf("and %d more", len(unmet)-listed))
	}
	awaited := n.String()
	if n.Any {
		awaited = "any one slot of " + awaited
	}
	reason := fmt.Sprintf("Waiting for %s: %s", awaited, strings.Join(parts, ", "))
	if remedy := n.Remedy(now); remedy != "" {
		reason += "; mend it with `" + remedy + "`"
	}
	return reason + "."
}

func (n Need) describe(s SlotState) string {
	name := s.BizDate.String()
	if !n.Daily {
		name = s.PlannedTime.Format(time.RFC3339)
	}
	if s.State == "" {
		return name + " has not run"
	}
	if s.Removed() {
		return fmt.Sprintf("%s is %s (its instance has been removed)", name, s.State)
	}
	return fmt.Sprintf("%s is %s (instance %d)", name, s.State, s.InstanceID)
}

// Remedy returns the command that mends the first of the unmet slots that will not mend by itself, or "".
func (n Need) Remedy(now time.Time) string {
	for _, s := range n.Unmet() {
		switch {
		case s.Culprit != "": // restore is for instances that have ended
			return fmt.Sprintf("sluice node retry %d %s", s.InstanceID, s.Culprit)
		case s.State.Failed() && s.Removed():
			return fmt.Sprintf("sluice backfill start %s --from %s --to %[2]s", n.Flow, s.BizDate)
		case s.State.Failed():
			return fmt.Sprintf("sluice instance restore %d", s.InstanceID)
		case s.State == state.Skipped:
			return fmt.Sprintf("sluice run %s --mode empty --planned-time %s", n.Flow, s.PlannedTime.Format(time.RFC3339))
		}
	}
	return n.fillFirstGap(func(s SlotState) bool { return s.State == "" && s.PlannedTime.Before(now) })
}

// fillFirstGap returns a command that runs missing slots and no others. A backfill
// takes whole bizdates and waits for no event, so it is offered only where neither does harm.
func (n Need) fillFirstGap(missing func(SlotState) bool) string {
	start := slices.IndexFunc(n.Slots, missing)
	if start < 0 || n.Subscribes { // any command would run a subscriber ahead of its upstream
		return ""
	}
	first, end := n.Slots[start], start
	sameDay := func(i int) bool { return i > 0 && i < len(n.Slots) && n.Slots[i-1].BizDate == n.Slots[i].BizDate }
	for end < len(n.Slots) && missing(n.Slots[end]) {
		end++
	}
	for end > start && sameDay(end) {
		end--
	}
	if n.Triggered || sameDay(start) || end == start || (n.Window.OnlySlot != nil && !n.Daily) {
		return fmt.Sprintf("sluice run %s --planned-time %s", n.Flow, first.PlannedTime.Format(time.RFC3339))
	}
	return fmt.Sprintf("sluice backfill start %s --from %s --to %s", n.Flow, first.BizDate, n.Slots[end-1].BizDate)
}
