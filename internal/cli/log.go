package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/flow"
)

type logCmd struct {
	nodeArgs
	Attempt  int           `help:"Which attempt; by default the latest." placeholder:"N"`
	Follow   bool          `help:"Keep printing until the attempt ends." short:"f"`
	RetryFor flow.Duration `help:"How long --follow lasts while the server is away." default:"10m"`
}

func (c *logCmd) Run(ctx context.Context, s *session) error {
	if c.Follow {
		s.transport.ResponseHeaderTimeout = 0 // a node may be silent for days
	} else if latest, err := s.Attempts(ctx, c.ID, c.Node, client.Paging{Limit: 1}); err == nil && len(latest.Items) == 0 {
		s.notef("Node %s has had no attempt, so it has no log.", oneLine(c.Node))
	}
	log, err := s.Log(ctx, c.ID, c.Node, client.LogOptions{Attempt: c.Attempt, Follow: c.Follow})
	if err != nil {
		return err
	}
	if c.Follow {
		log = &followedLog{ReadCloser: log, ctx: ctx, session: s, cmd: *c}
	}
	defer log.Close()
	return s.copyText(log)
}

// followedLog is a log that goes on where it was after its connection has broken.
type followedLog struct {
	io.ReadCloser
	ctx     context.Context
	session *session
	cmd     logCmd
	place   logPlace
}

func (l *followedLog) Read(p []byte) (int, error) {
	n, err := l.ReadCloser.Read(p)
	l.place.pass(p[:n])
	if away(err) && l.ctx.Err() == nil {
		return n, l.reopen()
	}
	_ = l.pinAttempt() // reopen tries again
	return n, err
}

// pinAttempt learns which attempt has begun to print, as by the time of a restart it may not be the latest.
func (l *followedLog) pinAttempt() error {
	if l.cmd.Attempt != 0 || l.place.offset == 0 {
		return nil
	}
	latest, err := l.session.Attempts(l.ctx, l.cmd.ID, l.cmd.Node, client.Paging{Limit: 1})
	if len(latest.Items) > 0 {
		l.cmd.Attempt = latest.Items[0].Attempt
	}
	return err
}

func (l *followedLog) reopen() error {
	_ = l.Close()
	l.session.notef("%s", l.session.awayNotice())
	for since := time.Now(); ; {
		select {
		case <-time.After(reconnectPause):
		case <-l.ctx.Done():
			return l.ctx.Err()
		}
		if err := l.open(); !passing(err) || time.Since(since) >= l.cmd.RetryFor.Std() {
			return err
		}
	}
}

func (l *followedLog) open() error {
	if err := l.pinAttempt(); err != nil {
		return err
	}
	log, err := l.session.Log(l.ctx, l.cmd.ID, l.cmd.Node, client.LogOptions{Attempt: l.cmd.Attempt, Follow: true, Offset: l.place.offset})
	if err == nil {
		l.ReadCloser = log
	}
	return err
}

// logPlace counts what has been read in bytes of the uncut log.
type logPlace struct {
	offset int64
	// line is the start of the present line: enough of it to tell a cut by.
	line []byte
}

func (p *logPlace) pass(text []byte) {
	p.offset += int64(len(text))
	for _, b := range text {
		if len(p.line) < 2*len(client.LogCut) {
			p.line = append(p.line, b)
		}
		if b != '\n' {
			continue
		}
		if p.line[0] == '[' {
			var cut int64
			if _, err := fmt.Sscanf(string(p.line), client.LogCut, &cut); err == nil {
				p.offset += cut - int64(len("\n")+len(p.line))
			}
		}
		p.line = p.line[:0]
	}
}
