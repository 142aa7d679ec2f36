package control

import (
	"context"
	"net/url"

	"github.com/sluice/sluice/client"
	"github.com/sluice/sluice/internal/alert"
	"github.com/sluice/sluice/internal/fault"
	"github.com/sluice/sluice/internal/flow"
	"github.com/sluice/sluice/internal/store"
)

// Channels lists the channels by name. Only an admin sees where they lead.
func (s *Service) Channels(ctx context.Context, c Caller, p client.Paging) (client.Page[client.Channel], error) {
	db := s.db.Session(ctx)
	return pageOf(p, db.ChannelNames, func(name string) (client.Channel, string, error) {
		channel, err := s.vault.Channel(db, name)
		return showChannel(c, name, channel), name, err
	})
}

func showChannel(c Caller, name string, channel alert.Channel) client.Channel {
	shown := client.Channel{Name: name, Type: string(channel.Type)}
	if address, err := url.Parse(channel.URL); err == nil && c.Admin {
		shown.Host, shown.To = address.Host, channel.To
	}
	return shown
}

// SetChannel creates or changes a channel. A webhook that is given no signing
// key keeps the one it has, or gets a new one, which is shown this once.
func (s *Service) SetChannel(ctx context.Context, c Caller, name string, req client.ChannelRequest) (shown client.Channel, err error) {
	err = s.administer(ctx, c, "set", "channel "+name, func(db store.Session) error {
		if err := checkName("channel", name); err != nil {
			return err
		}
		channel := alert.Channel{Type: alert.Type(req.Type), URL: req.URL, Secret: req.Secret, To: req.To}
		if err := channel.Validate(); err != nil {
			return fault.Invalid.Wrap(err)
		}
		if channel.Type == alert.Mail && !s.alerts.CanMail() {
			return fault.Invalid.Errorf("this server sends no mail: start it with --smtp-url and --smtp-from")
		}
		shown = showChannel(c, name, channel)
		if channel.Type == alert.Webhook && channel.Secret == "" {
			previous, err := s.vault.Channel(db, name)
			if err != nil && fault.KindOf(err) == 0 {
				return err
			}
			if channel.Secret = previous.Secret; previous.Type != alert.Webhook {
				channel.Secret = alert.NewSecret()
				shown.Secret = channel.Secret
			}
		}
		return s.vault.SetChannel(db, name, channel)
	})
	return shown, err
}

// TestChannel sends a test message to a channel.
func (s *Service) TestChannel(ctx context.Context, c Caller, name string) error {
	if err := c.needAdmin(); err != nil {
		return err
	}
	channel, err := s.vault.Channel(s.db.Session(ctx), name)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, testTimeout)
	defer cancel()
	return fault.Invalid.Wrap(s.alerts.Send(ctx, channel, alert.Message{
		Kind: alert.KindTest, At: s.engine.Now(), Reason: c.Name + " is testing the channel " + name + ".",
	}))
}

// DeleteChannel deletes a channel that no published flow uses.
func (s *Service) DeleteChannel(ctx context.Context, c Caller, name string) error {
	return s.administer(ctx, c, "delete", "channel "+name, func(db store.Session) error {
		if err := checkUnused(db, store.UseOf(flow.ToChannel, name)); err != nil {
			return err
		}
		return missing(db.DeleteChannel(name), "there is no channel %q", name)
	})
}
