package store

import "github.com/sluice/sluice/internal/state"

// Ticket stands for one execution of a node, and gets one activity. An instance numbers its tickets from 1.
type Ticket struct {
	Node   string `json:"node"`
	Ticket int    `json:"ticket"`
	// Pool is the pool whose workers may claim it, and empty once one has.
	Pool string `json:"pool,omitempty"`
}

// TicketRange selects the valid tickets after one number, and those after
// another that have been used up since a run began.
type TicketRange struct {
	ValidAfter, SpentAfter, SinceRun, Limit int
}

// Tickets returns an instance's tickets, in order.
func (s Session) Tickets(instanceID int64, r TicketRange) ([]Ticket, error) {
	return s.many[Ticket](`select distinct on (ticket) * from (
			(select name as node, ticket, case when phase = $6 then pool else '' end as pool from nodes
				where instance_id = $1 and ticket > $2 order by ticket limit $5)
			union all
			(select node, ticket, '' from attempts where instance_id = $1 and ticket > $3 and run >= $4 order by ticket limit $5)
		) tickets order by ticket limit $5`, instanceID, r.ValidAfter, r.SpentAfter, r.SinceRun, r.Limit, state.Dispatched)
}

// TicketStanding is what has become of a ticket.
type TicketStanding struct {
	// Phase is its node's while it is valid, and Idle afterwards.
	Phase state.Phase
	// Failed says that an attempt has ended under it, and not with success.
	Failed bool
}

// TicketStanding returns what has become of a ticket.
func (s Session) TicketStanding(instanceID int64, node string, ticket int) (TicketStanding, error) {
	return s.one[TicketStanding](`select coalesce((select phase from nodes where instance_id = $1 and name = $2 and ticket = $3), 0) as phase,
		exists (select from attempts where instance_id = $1 and node = $2 and ticket = $3 and state in ('FAIL', 'CANCELLED')) as failed`, instanceID, node, ticket)
}

// Queue is those of an instance's nodes that wait for a pool's workers, and say the same about it.
type Queue struct {
	InstanceID   int64
	Pool, Reason string
}

// Queues returns all that waits for a worker.
func (s Session) Queues() ([]Queue, error) {
	return s.many[Queue](`select distinct instance_id, pool, reason from nodes where ticket is not null and phase = $1`, state.Dispatched)
}

// SaveQueue gives a reason to an instance's nodes that wait for a pool's workers.
func (s Session) SaveQueue(q Queue) error {
	return s.exec(`update nodes set reason = $3 where instance_id = $1 and pool = $2 and ticket is not null and phase = $4`,
		q.InstanceID, q.Pool, q.Reason, state.Dispatched)
}
