package main

import "sync"

// A view displays a chat. All its text is untrusted, and the view must make the text safe for a terminal.
type view interface {
	// reply adds to the model's reply, or begins one.
	reply(piece string)
	// endReply ends the reply, if one is under way.
	endReply()
	// note shows a line of lane's own. It may come in the middle of a reply.
	note(text string)
}

// A display is a view whose destination can be changed. It is safe for concurrent use, since ssh may print at any time.
type display struct {
	mu   sync.Mutex
	view view
}

// divert uses another view until restore is called.
func (d *display) divert(to view) (restore func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	from := d.view
	d.view = to
	return func() { d.divert(from) }
}

func (d *display) reply(piece string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.view.reply(piece)
}

func (d *display) endReply() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.view.endReply()
}

func (d *display) note(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.view.note(text)
}
