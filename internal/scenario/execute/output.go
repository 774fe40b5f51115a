package execute

import (
	"strings"

	"github.com/twomachine/twomachine/internal/report/events"
	"github.com/twomachine/twomachine/internal/text/leak"
	"github.com/twomachine/twomachine/internal/text/spool"
)

// Output is the only way in which events leave a run. It masks credentials and secrets in every event. A secret
// is printed before it is captured, so Output can hold events back until the secret's value is known.
type Output struct {
	sink   events.Sink
	hidden []leak.Secret
	finder *leak.Finder

	holding bool
	held    []events.Event
	// uncut maps each held excerpt to the text that it was cut from. The cut may have split a secret, so
	// the excerpt is made again once the secret is known.
	uncut map[string]spool.Excerpt
	// quotes holds the descriptions of failures that quote a machine's own text.
	quotes map[string]bool
	// Withholding is set if the steps stopped before a secret got its value. Such a secret cannot be
	// masked, so all that a machine has printed is removed from the events.
	Withholding bool
}

// MarkQuote records that a failure's description quotes a machine's output, and returns the description.
func (o *Output) MarkQuote(saw string) string {
	if o.holding {
		o.quotes[saw] = true
	}
	return saw
}

// Hide masks the secrets from now on.
func (o *Output) Hide(secrets ...leak.Secret) {
	o.hidden = append(o.hidden, secrets...)
	o.finder = leak.New(o.hidden...)
}

// Mask replaces the known secrets in a text.
func (o *Output) Mask(text string) string { return o.finder.Mask(text) }

// Excerpt returns the start and the end of a text, masked.
func (o *Output) Excerpt(name string, text spool.Text) events.Text {
	ends := text.Excerpt()
	body := ends.Show(o.Mask)
	if o.holding && int64(len(body)) != text.Len() {
		o.uncut[body] = ends
	}
	return events.Text{Name: name, Body: body}
}

// Emit masks and sends an event, or queues it while events are held back.
func (o *Output) Emit(e events.Event) {
	if o.holding {
		o.held = append(o.held, e)
		return
	}
	if o.Withholding {
		e = withhold(e, o.quotes)
	}
	o.sink(events.Mask(e, func(text string) string {
		if ends, found := o.uncut[text]; found {
			return ends.Show(o.Mask)
		}
		return o.Mask(text)
	}))
}

// Hold queues events until Release.
func (o *Output) Hold() {
	o.holding, o.uncut, o.quotes = true, map[string]spool.Excerpt{}, map[string]bool{}
}

// Release sends the events that were held back.
func (o *Output) Release() {
	held := o.held
	o.holding, o.held = false, nil
	for _, e := range held {
		o.Emit(e)
	}
	o.uncut = nil
}

// Finder returns what masks the secrets that are known so far, for text that does not go into an event.
func (o *Output) Finder() *leak.Finder { return o.finder }

// EmitUnmasked sends an event whose texts the caller has masked, such as one with a path that must stay usable.
func (o *Output) EmitUnmasked(e events.Event) { o.sink(e) }

// maskReason does for the reason of a verdict what Emit does for an event.
func (o *Output) maskReason(reason string) string {
	if o.Withholding {
		for saw := range o.quotes {
			reason = strings.ReplaceAll(reason, saw, withheld)
		}
		reason = withoutLog(reason)
	}
	return o.Mask(reason)
}
