package machines

import (
	"cmp"
	"context"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/unavailable"
	"github.com/twomachine/twomachine/topology"
)

func (l *Lab) createVolumes(ctx context.Context, t *topology.Topology) error {
	for _, v := range t.Volumes {
		l.volumes[v.Name] = cmp.Or(v.External, l.objectName(v.Name))
		if v.External != "" {
			_, found, err := l.client.VolumeLabels(ctx, v.External)
			if err != nil {
				return err
			}
			if found {
				continue
			}
			return unavailable.At(topology.Problem{
				Pos: v.Pos, Message: "the daemon has no volume " + v.External, Fix: "create it with docker volume create, or remove external",
			})
		}
		labels := labels(l.name, "")
		for key, value := range v.Labels {
			labels[key] = cmp.Or(labels[key], value)
		}
		spec := docker.VolumeSpec{Name: l.volumes[v.Name], Driver: v.Driver, DriverOpts: v.DriverOpts, Labels: labels}
		if _, err := l.client.CreateVolume(ctx, spec); err != nil {
			return err
		}
	}
	return nil
}
