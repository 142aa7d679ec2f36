package control

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/store"
)

// ErrBusy turns away a request for which a queue has no room. Nothing of it has been done.
var ErrBusy = errors.New("the server is too busy: try again")

const (
	batchSize = 128
	maxQueued = 1024 // for one key
)

// job is what a batcher's jobs embed, for their callers to wait on.
type job struct {
	done chan struct{}
	err  error
}

func newJob() job { return job{done: make(chan struct{})} }

func (j *job) finish(err error) {
	j.err = err
	close(j.done)
}

func (j *job) wait(ctx context.Context) error {
	select {
	case <-j.done:
		return j.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

type finisher interface{ finish(error) }

// batcher does jobs in batches, one batch at a time for each key. Jobs that
// arrive during a batch gather for the next, and share its round trips and its
// commit. A job that arrives alone waits for nothing.
type batcher[Job finisher] struct {
	// do sees to all of a batch's jobs, or to none and returns an error.
	do func([]Job) error
	// linger is how long, after a batch of several jobs, the next waits for as many to follow.
	// Callers that have just been answered would otherwise always miss it, and halve its size.
	linger time.Duration

	mu sync.Mutex
	// queues has each key that a goroutine is draining.
	queues map[string]*queue[Job]
}

type queue[Job any] struct {
	jobs []Job
	// gathered, if set, is closed when there are as many jobs as expected.
	gathered chan struct{}
	expected int
}

func newBatcher[Job finisher](do func([]Job) error, linger time.Duration) *batcher[Job] {
	return &batcher[Job]{do: do, linger: linger, queues: map[string]*queue[Job]{}}
}

func (b *batcher[Job]) add(key string, j Job) {
	b.mu.Lock()
	defer b.mu.Unlock()
	q := b.queues[key]
	if q == nil {
		q = new(queue[Job])
		b.queues[key] = q
		go b.drain(key, q)
	}
	if len(q.jobs) == maxQueued {
		j.finish(ErrBusy)
		return
	}
	if q.jobs = append(q.jobs, j); q.gathered != nil && len(q.jobs) >= q.expected {
		close(q.gathered)
		q.gathered = nil
	}
}

func (b *batcher[Job]) busy(key string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	_, draining := b.queues[key]
	return draining
}

func (b *batcher[Job]) drain(key string, q *queue[Job]) {
	for batch := b.take(key, q); len(batch) > 0; batch = b.take(key, q) {
		err := b.do(batch)
		if err == nil {
			b.gather(q, len(batch))
			continue
		}
		if store.IsUnavailable(err) { // those behind have waited long enough for the same news
			batch = append(batch, b.takeAll(q)...)
		}
		for _, j := range batch {
			j.finish(err)
		}
	}
}

// gather lingers after some jobs have been answered, unless the next batch is full.
func (b *batcher[Job]) gather(q *queue[Job], answered int) {
	b.mu.Lock()
	if b.linger == 0 || answered == 1 || len(q.jobs) >= batchSize {
		b.mu.Unlock()
		return
	}
	gathered := make(chan struct{})
	q.gathered, q.expected = gathered, min(len(q.jobs)+answered, batchSize)
	b.mu.Unlock()
	select {
	case <-gathered:
	case <-time.After(b.linger):
	}
}

// take returns a queue's next batch, or gives up its key if there is none.
func (b *batcher[Job]) take(key string, q *queue[Job]) []Job {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := min(len(q.jobs), batchSize)
	if n == 0 {
		delete(b.queues, key)
	}
	batch := q.jobs[:n:n]
	q.jobs = q.jobs[n:]
	return batch
}

func (b *batcher[Job]) takeAll(q *queue[Job]) (all []Job) {
	b.mu.Lock()
	defer b.mu.Unlock()
	all, q.jobs = q.jobs, nil
	return all
}
