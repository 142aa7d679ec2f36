package client

import (
	"context"
	"net/http"
	"strings"
	"time"
)

// Flow is a flow as its caller may see it. Those with no rights on it see its
// name, owner and standing alone.
type Flow struct {
	Name          string    `json:"name"`
	Owner         string    `json:"owner"`
	Version       int       `json:"version" doc:"The published version; 0 if there is none."`
	Frozen        bool      `json:"frozen"`
	HandedOver    bool      `json:"handed_over" doc:"It runs nothing until its new owner publishes it."`
	Description   string    `json:"description,omitempty"`
	Collaborators []string  `json:"collaborators,omitempty"`
	Cron          string    `json:"cron,omitempty" doc:"Of the published version."`
	Timezone      string    `json:"timezone,omitempty" doc:"Of the published version."`
	Draft         string    `json:"draft,omitempty" doc:"The flow file as last saved. Not in lists."`
	Warnings      []Warning `json:"warnings,omitempty" doc:"Only in the answers to save and publish."`
}

// Warning says that a node's lineage may be incomplete. The node runs all the same.
type Warning struct {
	Node    string `json:"node"`
	Field   string `json:"field" doc:"Such as sql.script or transfer.to.before."`
	Line    int    `json:"line" doc:"From 1, within that field's text."`
	Message string `json:"message"`
}

// Version is a published snapshot of a flow.
type Version struct {
	Version     int       `json:"version"`
	PublishedBy string    `json:"published_by"`
	PublishedAt time.Time `json:"published_at"`
	Source      string    `json:"source,omitempty" doc:"The flow file. Not in lists."`
}

// Change is what publishing a file would do.
type Change string

// The changes.
const (
	Create    Change = "create"
	Update    Change = "update"
	Unchanged Change = "unchanged"
)

// Plan says what saving and publishing a file would do.
type Plan struct {
	Flow     string    `json:"flow"`
	Change   Change    `json:"change" enum:"create,update,unchanged"`
	Diff     string    `json:"diff" doc:"A unified diff from the published version."`
	Warnings []Warning `json:"warnings,omitempty"`
}

// Diff is the difference between two versions of a flow.
type Diff struct {
	Diff string `json:"diff" doc:"A unified diff; empty if they are alike."`
}

// PublishRequest says what to publish.
type PublishRequest struct {
	Version int `json:"version,omitempty" minimum:"0" doc:"An earlier version to publish again, instead of the draft."`
}

// HandoverRequest names a flow's next owner.
type HandoverRequest struct {
	Owner string `json:"owner"`
}

// Slot is a planned time of a flow.
type Slot struct {
	PlannedTime time.Time `json:"planned_time"`
	Bizdate     Date      `json:"bizdate"`
	State       State     `json:"state,omitempty" doc:"Of the slot's most recently started run, trials aside."`
	InstanceID  int64     `json:"instance_id,omitempty" doc:"The instance that the state is taken from."`
}

func flowFile(source []byte) file { return file{"application/yaml", source} }

// Flows lists the flows by name.
func (c *Client) Flows(ctx context.Context, p Paging) (Page[Flow], error) {
	return c.list[Flow](ctx, at(http.MethodGet, "flows"), p)
}

// Flow returns one flow, with its draft.
func (c *Client) Flow(ctx context.Context, name string) (Flow, error) {
	return c.call[Flow](ctx, at(http.MethodGet, "flows", name))
}

// SaveFlow saves a flow file as the flow's draft, creating the flow if need be.
func (c *Client) SaveFlow(ctx context.Context, name string, source []byte) (Flow, error) {
	return c.call[Flow](ctx, at(http.MethodPut, "flows", name).with(flowFile(source)))
}

// PlanFlow makes every check that saving and publishing the file would, and changes
// nothing. The flows in with are about to be published too, and are taken on trust.
func (c *Client) PlanFlow(ctx context.Context, name string, source []byte, with ...string) (Plan, error) {
	return c.call[Plan](ctx, at(http.MethodPost, "flows", name, "plan").where("with", strings.Join(with, ",")).with(flowFile(source)))
}

// Publish makes the draft, or an earlier version, the one that schedules use.
// If it is that already, no version is added.
func (c *Client) Publish(ctx context.Context, name string, req PublishRequest) (Flow, error) {
	return c.call[Flow](ctx, at(http.MethodPost, "flows", name, "publish").with(req))
}

// Unpublish stops a flow's schedule. Its versions and instances stay.
func (c *Client) Unpublish(ctx context.Context, name string) (Flow, error) {
	return c.call[Flow](ctx, at(http.MethodPost, "flows", name, "unpublish"))
}

// Freeze makes a flow's slots fail at once, and refuses backfill, rerun and restore.
func (c *Client) Freeze(ctx context.Context, name string) (Flow, error) {
	return c.call[Flow](ctx, at(http.MethodPost, "flows", name, "freeze"))
}

// Unfreeze undoes Freeze.
func (c *Client) Unfreeze(ctx context.Context, name string) (Flow, error) {
	return c.call[Flow](ctx, at(http.MethodPost, "flows", name, "unfreeze"))
}

// Handover gives a flow to another owner.
func (c *Client) Handover(ctx context.Context, name string, req HandoverRequest) (Flow, error) {
	return c.call[Flow](ctx, at(http.MethodPost, "flows", name, "handover").with(req))
}

// DeleteFlow deletes a flow that has no unfinished instance, with its whole history.
func (c *Client) DeleteFlow(ctx context.Context, name string) error {
	return c.do(ctx, at(http.MethodDelete, "flows", name))
}

// Versions lists a flow's versions, newest first.
func (c *Client) Versions(ctx context.Context, name string, p Paging) (Page[Version], error) {
	return c.list[Version](ctx, at(http.MethodGet, "flows", name, "versions"), p)
}

// Version returns one version, with its flow file.
func (c *Client) Version(ctx context.Context, name string, version int) (Version, error) {
	return c.call[Version](ctx, at(http.MethodGet, "flows", name, "versions", version))
}

// Diff compares two versions. A zero from is the published version, and a zero to the draft.
func (c *Client) Diff(ctx context.Context, name string, from, to int) (Diff, error) {
	return c.call[Diff](ctx, at(http.MethodGet, "flows", name, "diff").where("from", from).where("to", to))
}

// Slots lists count slots from a time on; an empty from is now, and a page's Next goes on after it.
func (c *Client) Slots(ctx context.Context, name, from string, count int) (Page[Slot], error) {
	return c.call[Page[Slot]](ctx, at(http.MethodGet, "flows", name, "slots").where("from", from).where("count", count))
}
