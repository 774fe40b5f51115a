package docker

import (
	"context"
	"errors"
	"io"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/volume"
)

// A VolumeSpec describes a volume to make.
type VolumeSpec struct {
	Name, Driver       string
	DriverOpts, Labels map[string]string
}

// CreateVolume creates a volume and returns its labels. An existing volume is left unchanged, so the labels show which
// of several callers came first.
func (c *Client) CreateVolume(ctx context.Context, spec VolumeSpec) (map[string]string, error) {
	ctx = uninterrupted(ctx)
	v, err := c.api.VolumeCreate(ctx, volume.CreateOptions{
		Name: spec.Name, Driver: spec.Driver, DriverOpts: spec.DriverOpts, Labels: spec.Labels,
	})
	if err != nil {
		return nil, failed("creating the volume "+spec.Name, err)
	}
	return v.Labels, nil
}

// VolumeLabels returns a volume's labels, and whether it exists.
func (c *Client) VolumeLabels(ctx context.Context, name string) (map[string]string, bool, error) {
	v, err := c.api.VolumeInspect(ctx, name)
	if errdefs.IsNotFound(err) {
		return nil, false, nil
	}
	return v.Labels, err == nil, failed("inspecting the volume "+name, err)
}

// FillVolume unpacks a tar archive into a volume. It uses a temporary container, with the given image and labels, that
// is never started.
func (c *Client) FillVolume(ctx context.Context, name, image string, labels map[string]string, archive io.Reader) error {
	const target = "/volume"
	created, err := c.api.ContainerCreate(uninterrupted(ctx),
		&container.Config{Image: image, Cmd: []string{"none"}, Labels: labels, NetworkDisabled: true},
		&container.HostConfig{NetworkMode: "none", Mounts: []mount.Mount{{Type: mount.TypeVolume, Source: name, Target: target}}},
		nil, nil, name+"-filler")
	if err != nil {
		return failed("filling the volume "+name, err)
	}
	if err = c.Unpack(ctx, created.ID, target, archive); err != nil {
		err = failed("filling the volume "+name, err)
	}
	return errors.Join(err, c.Remove(context.WithoutCancel(ctx), Object{Kind: KindContainer, Name: created.ID}))
}

// Unpack unpacks a tar archive into a container, which need not run.
func (c *Client) Unpack(ctx context.Context, id, dir string, archive io.Reader) error {
	return unwrapTransport(c.api.CopyToContainer(ctx, id, dir, archive, container.CopyToContainerOptions{}))
}

// Pack returns an archive of what the daemon sees at a path of a container.
func (c *Client) Pack(ctx context.Context, id, path string) (io.ReadCloser, error) {
	archive, _, err := c.api.CopyFromContainer(ctx, id, path)
	return archive, unwrapTransport(err)
}
