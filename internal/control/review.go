package control

import (
	"context"
	"errors"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/engine"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/lineage"
)

// Review is what an editor shows of a file that has not been saved.
type Review struct {
	Source string
	// Node is the name that the last edit's node has now.
	Node     string
	Outline  *flow.Outline // nil if the file is not YAML
	Problems flow.Problems
	// Obstacle is why a file without problems could not be published.
	Obstacle        string
	Recommendations []client.Recommendation
	MayEdit         bool
}

// Review makes edits to a file, and checks the result. It stores nothing.
func (s *Service) Review(ctx context.Context, c Caller, name, source string, edits ...flow.Edit) (Review, error) {
	db, r := s.reader(ctx), Review{Source: source, MayEdit: true}
	var flowID int64
	if f, err := c.flow(db.Session, name, operate); err == nil {
		flowID, r.MayEdit = f.ID, edit(c, f) == nil
	} else if fault.KindOf(err) != fault.NotFound {
		return r, err
	}
	if err := s.sketch(ctx, &r, edits); err != nil {
		return r, err
	}
	file, def, err := s.parse(ctx, db.Session, name, []byte(r.Source))
	if fault.KindOf(err) == fault.Invalid {
		if !errors.As(err, &r.Problems) {
			r.Problems = flow.Problems{{Line: 1, Column: 1, Path: "name", Message: err.Error()}}
		}
		return r, nil
	}
	if err != nil || !r.MayEdit { // what follows tells of other flows, and serves only the owner
		return r, err
	}
	if r.Recommendations, err = lineage.Recommend(db, flowID, def, s.engine.Now()); err == nil {
		err = engine.CheckReferences(db, flowID, file, def, nil)
	}
	if err == nil {
		err = engine.CheckLinks(db, flowID, def, nil)
	}
	if fault.KindOf(err) != 0 {
		r.Obstacle, err = err.Error(), nil
	}
	return r, err
}

func (s *Service) sketch(ctx context.Context, r *Review, edits []flow.Edit) error {
	done, err := s.startParsing(ctx)
	if err != nil {
		return err
	}
	defer done()
	if len(edits) > 0 {
		if r.Source, r.Node, err = flow.Apply([]byte(r.Source), edits...); err != nil {
			return fault.Invalid.Wrap(err)
		}
	}
	r.Outline, _ = flow.ReadOutline([]byte(r.Source)) // parsing gives the same problem
	return nil
}
