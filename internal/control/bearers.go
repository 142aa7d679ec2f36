package control

import (
	"bytes"
	"context"
	"slices"

	"github.com/sluice/sluice/internal/store"
)

// bearers looks tokens up, many in one query. That query always begins after
// the request has arrived, so a revocation applies at once: nothing is cached.
type bearers struct {
	db      *store.DB
	batches *batcher[*lookup]
}

type lookup struct {
	job
	hash   []byte
	bearer store.Bearer
}

func newBearers(db *store.DB) *bearers {
	b := &bearers{db: db}
	b.batches = newBatcher(b.findAll, 0)
	return b
}

// find returns the holder of the token with this hash, or store.ErrNotFound.
func (b *bearers) find(ctx context.Context, hash []byte) (store.Bearer, error) {
	l := &lookup{job: newJob(), hash: hash}
	b.batches.add("", l)
	if err := l.wait(ctx); err != nil {
		return store.Bearer{}, err
	}
	return l.bearer, nil
}

func (b *bearers) findAll(batch []*lookup) error {
	hashes := make([][]byte, len(batch))
	for i, l := range batch {
		hashes[i] = l.hash
	}
	slices.SortFunc(hashes, bytes.Compare)
	found, err := b.db.Bearers(context.Background(), slices.CompactFunc(hashes, bytes.Equal))
	if err != nil {
		return err
	}
	for _, l := range batch {
		if i := slices.IndexFunc(found, func(b store.Bearer) bool { return bytes.Equal(b.Hash, l.hash) }); i >= 0 {
			l.bearer = found[i]
			l.finish(nil)
		} else {
			l.finish(store.ErrNotFound)
		}
	}
	return nil
}
