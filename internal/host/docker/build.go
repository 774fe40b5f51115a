package docker

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/docker/docker/api/types/build"
	"github.com/docker/docker/api/types/registry"

	"github.com/twomachine/twomachine/internal/text/tail"
	"github.com/twomachine/twomachine/topology"
)

// A BuildError says why an image was not built.
type BuildError struct {
	Err error
	// Log is the end of the build's output.
	Log string
	// Pull is set if the cause was an image that could not be fetched.
	Pull bool
}

func (e *BuildError) Error() string { return e.Err.Error() }
func (e *BuildError) Unwrap() error { return e.Err }

// logLines is how much of a failed build's output is kept.
const logLines = 12

var (
	fetchingStep = regexp.MustCompile(`(?i)^Step \d+/\d+ : FROM `)
	badReference = regexp.MustCompile(`invalid reference format|parse error|should not be blank|failed to parse platform`)
)

// Build builds an image with the daemon's classic builder and returns the image's ID. write produces the build context,
// which must contain plan.Dockerfile. A nil write means that plan.Context is a URL.
func (c *Client) Build(
	ctx context.Context, plan topology.Build, platform string, write func(*tar.Writer) error, progress func(string),
) (string, error) {
	var log tail.Buffer
	var fetching bool
	id, err := c.build(ctx, build.BuilderV1, plan, platform, write, func(m message) {
		_, _ = io.WriteString(&log, m.Stream)
		if strings.HasPrefix(m.Stream, "Step ") {
			fetching = fetchingStep.MatchString(m.Stream)
			progress(strings.TrimSpace(m.Stream))
		}
	})
	if isTransportError(err) {
		return "", failed("building an image", err)
	} else if err != nil {
		pull := (fetching || strings.Contains(err.Error(), "invalid from flag value")) && !badReference.MatchString(err.Error())
		return "", &BuildError{Err: err, Log: tail.Lines(log.String(), logLines), Pull: pull}
	}
	return id, nil
}

func (c *Client) build(
	ctx context.Context, builder build.BuilderVersion, plan topology.Build, platform string, write func(*tar.Writer) error, each func(message),
) (string, error) {
	options := build.ImageBuildOptions{
		Version: builder, Dockerfile: plan.Dockerfile, Target: plan.Target, Labels: plan.Labels, BuildArgs: map[string]*string{},
		NetworkMode: plan.Network, ExtraHosts: plan.ExtraHosts, CacheFrom: plan.CacheFrom, ShmSize: plan.ShmSize,
		NoCache: plan.NoCache, PullParent: plan.Pull, Platform: platform,
		Remove: true, ForceRemove: true, AuthConfigs: allCredentials(),
	}
	for name, value := range plan.Args {
		options.BuildArgs[name] = &value
	}
	var archive io.Reader
	if write == nil {
		options.RemoteContext = plan.Context
	} else {
		packed := Archive(write)
		defer packed.Close()
		archive = packed
	}
	response, err := c.api.ImageBuild(ctx, archive, options)
	if err != nil {
		return "", err
	}
	var built struct{ ID string }
	err = readMessages(response.Body, func(m message) {
		_ = json.Unmarshal(m.Aux, &built) // most messages have no aux field
		each(m)
	})
	if err == nil && built.ID == "" {
		err = errors.New("the daemon did not report the ID of the built image")
	}
	return built.ID, err
}

// allCredentials returns the stored registry credentials. It ignores errors, since public and local images need no credentials.
func allCredentials() map[string]registry.AuthConfig {
	all := map[string]registry.AuthConfig{}
	if settings, err := loadSettings(); err == nil {
		stored, _ := settings.GetAllCredentials()
		for host, auth := range stored {
			all[host] = authConfig(auth)
		}
	}
	return all
}
