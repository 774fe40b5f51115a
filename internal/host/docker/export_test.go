package docker

import (
	"encoding/json"
	"time"
)

var SocketEndpoint = socketEndpoint

// FollowTrace returns the log that BuildKit's status gives.
func FollowTrace(status []byte, progress func(string)) string {
	t := trace{progress: progress, shown: map[string]bool{}}
	encoded, _ := json.Marshal(status)
	t.add(message{ID: "moby.buildkit.trace", Aux: encoded})
	return t.log.String()
}

func (c *Client) SetIdleTimeout(d time.Duration) { c.idleTimeout = d }
