package docker

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/docker/docker/api/types/events"
	"github.com/docker/docker/api/types/filters"
)

// RanOutOfMemory reports whether the kernel killed a container for lack of memory. The container may already be
// removed, but must have ended recently: the daemon keeps only its last 256 events.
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
	outOfMemory := false
	for {
		select {
		case e := <-seen:
			if e.Actor.Attributes["name"] == name { // the filter also matches name prefixes
				outOfMemory = e.Action == events.ActionOOM
			}
		case err := <-ended:
			if errors.Is(err, io.EOF) {
				return outOfMemory, nil
			}
			return false, failed("reading its container's events", err)
		}
	}
}
