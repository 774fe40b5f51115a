package scenarios

import (
	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/text/leak"
	"github.com/twomachine/twomachine/internal/text/spool"
)

// A censor is the one way out of a play. It masks credentials and secrets in
// every event. A secret is printed before it is captured, so events can be held
// back until its value is known.
type censor struct {
	sink   events.Sink
	hidden []leak.Secret
	finder *leak.Finder

	holding bool
	held    []events.Event
	// uncut has, for each excerpt that is held, what it was cut from. A cut may
	// have split a value, so it is made again.
	uncut map[string]spool.Excerpt
	// quotes holds the descriptions of failures that quote a machine's own text.
	quotes map[string]bool
	// withholding is set if the steps have stopped before a secret got its value.
	// It cannot be masked, so nothing that a machine has printed is let out.
	withholding bool
}

// quoting marks a description of a failure as one that quotes a machine.
func (c *censor) quoting(saw string) string {
	if c.holding {
		c.quotes[saw] = true
	}
	return saw
}

func (c *censor) hide(secrets ...leak.Secret) {
	c.hidden = append(c.hidden, secrets...)
	c.finder = leak.New(c.hidden...)
}

func (c *censor) mask(text string) string { return c.finder.Mask(text) }

func (c *censor) excerpt(name string, text spool.Text) events.Text {
	ends := text.Excerpt()
	body := ends.Show(c.mask)
	if c.holding && int64(len(body)) != text.Len() {
		c.uncut[body] = ends
	}
	return events.Text{Name: name, Body: body}
}

func (c *censor) emit(e events.Event) {
	if c.holding {
		c.held = append(c.held, e)
		return
	}
	if c.withholding {
		e = withhold(e, c.quotes)
	}
	c.sink(events.Mask(e, func(text string) string {
		if ends, found := c.uncut[text]; found {
			return ends.Show(c.mask)
		}
		return c.mask(text)
	}))
}

func (c *censor) hold() {
	c.holding, c.uncut, c.quotes = true, map[string]spool.Excerpt{}, map[string]bool{}
}

func (c *censor) stopHolding() {
	held := c.held
	c.holding, c.held = false, nil
	for _, e := range held {
		c.emit(e)
	}
	c.uncut = nil
}
