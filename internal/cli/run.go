package cli

import (
	"context"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/state"
)

// slotFlags name one slot.
type slotFlags struct {
	Bizdate     client.Text `help:"The slot, by its business date, such as 2027-01-01." placeholder:"DATE" xor:"slot"`
	PlannedTime client.Text `help:"The slot, by its planned time, such as '2027-01-02 02:00' in the flow's zone." placeholder:"TIME" xor:"slot"`
}

type paramFlags struct {
	Param []string `help:"A param. Repeat the flag for each." placeholder:"NAME=VALUE" sep:"none" short:"p"`
}

type runCmd struct {
	Flow string      `arg:"" help:"The flow's name."`
	Mode client.Kind `help:"live runs the published version, trial the draft, and empty records the slot as succeeded." enum:"live,trial,empty" default:"live"`
	slotFlags
	From client.Text `help:"The first bizdate of a range of trials." placeholder:"DATE" and:"range"`
	To   client.Text `help:"The last bizdate of a range of trials." placeholder:"DATE" and:"range"`
	paramFlags
	waitFlags
}

func (c *runCmd) Run(ctx context.Context, s *session) error {
	params, err := flagValues("--param", c.Param)
	if err != nil {
		return err
	}
	req := client.RunRequest{Mode: c.Mode, Bizdate: c.Bizdate, PlannedTime: c.PlannedTime, From: c.From, To: c.To, Params: params}
	if c.From != "" || c.To != "" {
		return c.runTrials(ctx, s, req)
	}
	if c.Mode != state.Trial && c.slotFlags == (slotFlags{}) {
		return exitf(exitUsage, "name the slot with --bizdate or --planned-time, or run the draft now with --mode trial")
	}
	instance, err := s.Run(ctx, c.Flow, req)
	if err != nil {
		return err
	}
	return watchInstance(s, instance.ID).follow(ctx, s, c.waitFlags, instance)
}

func (c *runCmd) runTrials(ctx context.Context, s *session, req client.RunRequest) error {
	if c.Mode != state.Trial {
		return exitf(exitUsage, "--from and --to need --mode trial; to run the published version over a range, use `sluice backfill`")
	}
	trials, err := s.RunTrials(ctx, c.Flow, req)
	if err != nil {
		return err
	}
	return watchBackfill(s, trials.ID).follow(ctx, s, c.waitFlags, trials)
}
