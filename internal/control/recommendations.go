package control

import (
	"context"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/record"
	"github.com/sluice/sluice/lineage"
)

// Graph returns a flow's nodes, and the flows above and below it. Those with no
// rights on the flow see how its published version is linked to others, and no more.
func (s *Service) Graph(ctx context.Context, c Caller, name string, draft bool) (client.Graph, error) {
	db := s.reader(ctx)
	f, err := c.flow(db.Session, name, anyone)
	if err != nil {
		return client.Graph{}, err
	}
	var def *flow.Definition
	refusal := operate(c, f)
	switch draft = draft || f.VersionID == 0; {
	case !draft:
		def, err = db.Definition(f.VersionID)
	case refusal == nil:
		def, err = db.DraftDefinition(f.ID)
	default:
		err = refusal
	}
	if err != nil {
		return client.Graph{}, err
	}
	graph, err := lineage.Graph(db.Session, f.ID, def)
	if graph.Draft = draft; refusal != nil {
		graph.Nodes = []client.GraphNode{}
	}
	return graph, err
}

// Recommendations lists the upstream nodes that a flow's draft lacks.
func (s *Service) Recommendations(ctx context.Context, c Caller, name string, p client.Paging) (page client.Page[client.Recommendation], err error) {
	db := s.reader(ctx)
	f, err := c.flow(db.Session, name, operate)
	if err != nil {
		return page, err
	}
	draft, err := db.DraftDefinition(f.ID)
	if err != nil {
		return page, err
	}
	all, err := lineage.Recommend(db, f.ID, draft, s.engine.Now())
	if err != nil {
		return page, err
	}
	return pageOfAll(p, all)
}

// ApplyRecommendations adds the chosen recommendations to a flow's draft.
func (s *Service) ApplyRecommendations(ctx context.Context, c Caller, name string, which client.RecommendationFilter) (client.Applied, error) {
	return s.engine.Do(ctx, func(tx *engine.Tx) (applied client.Applied, err error) {
		f, err := holdFlow(tx, c, name, edit, "save", "the draft, with recommendations applied")
		if err != nil {
			return applied, err
		}
		draft, err := tx.HoldDraft(f.ID)
		if err != nil {
			return applied, err
		}
		applied.Draft = draft.Source
		if applied.Items, err = s.chooseRecommendations(tx.Reader, f.ID, which); err != nil || len(applied.Items) == 0 {
			return applied, err
		}
		edits := make([]flow.Edit, len(applied.Items))
		for i, r := range applied.Items {
			edits[i] = flow.Edit{Op: flow.OpConnect, Node: r.Node, From: r.After, Dependency: r.Dependency}
		}
		source, _, err := flow.Apply([]byte(draft.Source), edits...)
		if err != nil {
			return applied, fault.Conflict.Wrap(err)
		}
		if draft, _, err = s.parse(ctx, tx.Session, name, []byte(source)); err != nil {
			return applied, err
		}
		applied.Draft = draft.Source
		return applied, tx.ResetDraft(f.ID, draft)
	})
}

func (s *Service) chooseRecommendations(db record.Reader, flowID int64, which client.RecommendationFilter) ([]client.Recommendation, error) {
	draft, err := db.DraftDefinition(flowID)
	if err != nil {
		return nil, err
	}
	all, err := lineage.Recommend(db, flowID, draft, s.engine.Now())
	if err != nil {
		return nil, err
	}
	chosen := lineage.Choose(draft, all, which)
	if len(chosen) == 0 && which != (client.RecommendationFilter{}) {
		return nil, fault.Conflict.Errorf("flow %s has no such recommendation now: `sluice flow recommend %[1]s` lists them", draft.Name)
	}
	return chosen, nil
}
