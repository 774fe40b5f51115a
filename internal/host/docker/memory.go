package docker

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/docker/docker/api/types/events"
	"github.com/docker/docker/api/types/filters"
)

// RanOutOfMemory tells of a container that has just ended, and may be gone. The
// daemon remembers its last 256 events.
func (c *Client) RanOutOfMemory(ctx context.Context, name string) (bool, error) {
	now, err := c.Now(ctx)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	seen, ended := c.api.Events(ctx, events.ListOptions{
		Since: "1", Until: fmt.Sprintf("%d.%09d", now.Unix(), now.Nanosecond()),
		Filters: filters.NewArgs(filters.Arg("container", name), filters.Arg("event", "oom"), filters.Arg("event", "kill")),
	})
	for starved := false; ; {
		select {
		case e := <-seen:
			if e.Actor.Attributes["name"] == name { // the filter takes a prefix too
				starved = e.Action == events.ActionOOM
			}
		case err := <-ended:
			if errors.Is(err, io.EOF) {
				return starved, nil
			}
			return false, failed("asking for its events", err)
		}
	}
}
