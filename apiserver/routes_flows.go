package apiserver

import (
	"cmp"
	"context"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/control"
)

type flowFile struct {
	Name    string `path:"name"`
	RawBody []byte `contentType:"application/yaml" doc:"The flow file, in YAML or JSON."`
}

type plannedFile struct {
	Name    string   `path:"name"`
	With    []string `query:"with" doc:"Flows that are about to be published too, and are taken on trust."`
	RawBody []byte   `contentType:"application/yaml" doc:"The flow file, in YAML or JSON."`
}

type namedPage struct {
	Name string `path:"name"`
	client.Paging
}

type versionPath struct {
	Name    string `path:"name"`
	Version int    `path:"version"`
}

type diffQuery struct {
	Name string `path:"name"`
	From int    `query:"from" doc:"By default the published version."`
	To   int    `query:"to" doc:"By default the draft."`
}

type slotsQuery struct {
	Name   string `path:"name"`
	From   string `query:"from" doc:"A time or a date in the flow's zone; by default now."`
	Count  int    `query:"count" minimum:"1" maximum:"1000" doc:"How many slots; by default 10."`
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" doc:"The same as count, by the name that every list has for it."`
	Cursor string `query:"cursor" doc:"The last page's next, which replaces from."`
}

type graphQuery struct {
	Name  string `path:"name"`
	Draft bool   `query:"draft" doc:"Show the draft, even if a version is published."`
}

func (r router) flows() {
	r.list(operation("list-flows", "GET /flows", "List flows"), r.control.Flows)
	r.byName(operation("get-flow", "GET /flows/{name}", "Get a flow, with its draft"), r.control.Flow)
	r.route(operation("save-flow", "PUT /flows/{name}", "Save a flow file as the draft"),
		func(ctx context.Context, c control.Caller, in *flowFile) (client.Flow, error) {
			return r.control.SaveFlow(ctx, c, in.Name, in.RawBody)
		})
	r.route(operation("plan-flow", "POST /flows/{name}/plan", "Say what saving and publishing a flow file would do"),
		func(ctx context.Context, c control.Caller, in *plannedFile) (client.Plan, error) {
			return r.control.PlanFlow(ctx, c, in.Name, in.RawBody, in.With)
		})
	commandByName(r, operation("delete-flow", "DELETE /flows/{name}", "Delete a flow with its history"), r.control.DeleteFlow)

	r.route(operation("publish-flow", "POST /flows/{name}/publish", "Publish the draft, or an earlier version again"),
		func(ctx context.Context, c control.Caller, in *namedWith[*client.PublishRequest]) (client.Flow, error) {
			return r.control.Publish(ctx, c, in.Name, orZero(in.Body))
		})
	r.byName(operation("unpublish-flow", "POST /flows/{name}/unpublish", "Stop a flow's schedule"), r.control.Unpublish)
	r.byName(operation("freeze-flow", "POST /flows/{name}/freeze", "Freeze a flow"), r.control.Freeze)
	r.byName(operation("unfreeze-flow", "POST /flows/{name}/unfreeze", "Unfreeze a flow"), r.control.Unfreeze)
	r.byNameWithBody(operation("hand-over-flow", "POST /flows/{name}/handover", "Give a flow to another owner"), r.control.Handover)

	r.route(operation("list-versions", "GET /flows/{name}/versions", "List a flow's versions, newest first"),
		func(ctx context.Context, c control.Caller, in *namedPage) (client.Page[client.Version], error) {
			return r.control.Versions(ctx, c, in.Name, in.Paging)
		})
	r.route(operation("get-version", "GET /flows/{name}/versions/{version}", "Get a version, with its flow file"),
		func(ctx context.Context, c control.Caller, in *versionPath) (client.Version, error) {
			return r.control.Version(ctx, c, in.Name, in.Version)
		})
	r.route(operation("diff-versions", "GET /flows/{name}/diff", "Compare two versions"),
		func(ctx context.Context, c control.Caller, in *diffQuery) (client.Diff, error) {
			return r.control.Diff(ctx, c, in.Name, in.From, in.To)
		})
	r.route(operation("list-slots", "GET /flows/{name}/slots", "List a flow's slots, with their states"),
		func(ctx context.Context, c control.Caller, in *slotsQuery) (client.Page[client.Slot], error) {
			return r.control.Slots(ctx, c, in.Name, cmp.Or(in.Cursor, in.From), cmp.Or(in.Count, in.Limit))
		})

	r.route(operation("get-graph", "GET /flows/{name}/graph", "Get a flow's nodes, and the flows above and below it"),
		func(ctx context.Context, c control.Caller, in *graphQuery) (client.Graph, error) {
			return r.control.Graph(ctx, c, in.Name, in.Draft)
		})
	r.route(operation("list-recommendations", "GET /flows/{name}/recommendations", "List the upstream nodes that the draft lacks"),
		func(ctx context.Context, c control.Caller, in *namedPage) (client.Page[client.Recommendation], error) {
			return r.control.Recommendations(ctx, c, in.Name, in.Paging)
		})
	r.route(operation("apply-recommendations", "POST /flows/{name}/recommendations/apply", "Add recommended upstream nodes to the draft"),
		func(ctx context.Context, c control.Caller, in *namedWith[*client.RecommendationFilter]) (client.Applied, error) {
			return r.control.ApplyRecommendations(ctx, c, in.Name, orZero(in.Body))
		})
}
