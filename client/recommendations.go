package client

import (
	"context"
	"net/http"

	"github.com/sluice/sluice/internal/flow"
)

// Upstream names a flow, or one of its nodes.
type Upstream = flow.Upstream

// Wait is the fields of a new dependency node.
type Wait = flow.Wait

// Recommendation says that a draft's node reads a table, and does not wait for a node that writes it.
type Recommendation struct {
	Node         string `json:"node"`
	Dataset      string `json:"dataset"`
	UpstreamFlow string `json:"upstream_flow"`
	UpstreamNode string `json:"upstream_node"`
	After        string `json:"after" doc:"The name to add to the node's after."`
	Dependency   *Wait  `json:"dependency,omitempty" doc:"If set, after names a new node, and this is its dependency."`
}

// RecommendationFilter chooses recommendations. An empty field matches all.
type RecommendationFilter struct {
	Node         string `json:"node,omitempty"`
	Dataset      string `json:"dataset,omitempty"`
	UpstreamFlow string `json:"upstream_flow,omitempty"`
	UpstreamNode string `json:"upstream_node,omitempty"`
}

// Applied is the outcome of applying recommendations.
type Applied struct {
	Items []Recommendation `json:"items" nullable:"false" doc:"Those that were applied."`
	Draft string           `json:"draft" doc:"The flow file as it is now."`
}

// Recommendations lists the upstream nodes that a flow's draft lacks.
func (c *Client) Recommendations(ctx context.Context, name string, p Paging) (Page[Recommendation], error) {
	return c.list[Recommendation](ctx, at(http.MethodGet, "flows", name, "recommendations"), p)
}

// ApplyRecommendations adds the chosen recommendations to a flow's draft. It publishes nothing.
func (c *Client) ApplyRecommendations(ctx context.Context, name string, which RecommendationFilter) (Applied, error) {
	return c.call[Applied](ctx, at(http.MethodPost, "flows", name, "recommendations", "apply").with(which))
}
