package docker

import (
	"archive/tar"
	"context"
	"encoding/json"
	"fmt"
	"regexp"

	"github.com/docker/docker/api/types/build"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/twomachine/twomachine/internal/text/tail"
	"github.com/twomachine/twomachine/topology"
)

// BuildWithBuildKit is like Build, but uses the daemon's BuildKit. It opens no session, so BuildKit has no credentials,
// secrets or SSH agent. If BuildKit cannot fetch an image, the client pulls that image and retries the build.
func (c *Client) BuildWithBuildKit(
	ctx context.Context, plan topology.Build, platform string, write func(*tar.Writer) error, progress func(string),
) (string, error) {
	pulled := map[string]bool{}
	for {
		t := trace{progress: progress, shown: map[string]bool{}}
		id, err := c.build(ctx, build.BuilderBuildKit, plan, platform, write, t.add)
		if err == nil || isTransportError(err) {
			return id, failed("building an image", err)
		}
		var again bool
		for _, name := range t.missingImages {
			if pulled[name] {
				continue
			}
			if err := c.Pull(ctx, name, platform, progress); err != nil {
				return "", &BuildError{Err: fmt.Errorf("pulling %s: %w", name, err), Pull: true}
			}
			pulled[name], again, plan.Pull = true, true, false
		}
		if !again {
			return "", &BuildError{Err: err, Log: tail.Lines(t.log.String(), logLines), Pull: len(t.missingImages) > 0}
		}
	}
}

// A trace collects BuildKit's progress messages for one build.
type trace struct {
	progress func(string)
	shown    map[string]bool
	log      tail.Buffer
	// missingImages names the images that BuildKit could not resolve.
	missingImages []string
}

// The fields of BuildKit's StatusResponse, Vertex and VertexLog messages.
const (
	statusVertex, statusLog                = 1, 3
	vertexName, vertexStarted, vertexError = 3, 5, 7
	logText                                = 4
)

var (
	lookupStep     = regexp.MustCompile(`(?:load metadata|resolve image config) for (?:docker-image://)?(\S+)$`)
	dockerfileStep = regexp.MustCompile(`^\[[^]]*\d+/\d+\] `)
)

func (t *trace) add(m message) {
	var encoded []byte
	if m.ID != "moby.buildkit.trace" || json.Unmarshal(m.Aux, &encoded) != nil {
		return
	}
	status := decodeFields(encoded)
	for _, encoded := range status[statusVertex] {
		vertex := decodeFields(encoded)
		name := vertex.text(vertexName)
		if lookup := lookupStep.FindStringSubmatch(name); lookup != nil && vertex.text(vertexError) != "" {
			t.missingImages = append(t.missingImages, lookup[1])
		}
		if dockerfileStep.MatchString(name) && vertex[vertexStarted] != nil && !t.shown[name] {
			t.shown[name] = true
			fmt.Fprintln(&t.log, name)
			t.progress(name)
		}
	}
	for _, encoded := range status[statusLog] {
		fmt.Fprint(&t.log, decodeFields(encoded).text(logText))
	}
}

// fields holds the strings and nested messages of a protocol buffer, by number.
type fields map[protowire.Number][][]byte

func (f fields) text(number protowire.Number) string {
	if len(f[number]) == 0 {
		return ""
	}
	return string(f[number][0])
}

// decodeFields returns the length-delimited fields of a message, up to the first malformed field.
func decodeFields(data []byte) fields {
	found := fields{}
	for {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return found
		}
		if kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(data)
			value, _ := protowire.ConsumeBytes(data[tagSize:])
			found[number] = append(found[number], value)
		}
		data = data[size:]
	}
}
