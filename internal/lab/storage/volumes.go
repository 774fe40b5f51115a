// Package storage makes a lab's volumes, and copies to the daemon the files that it does not see.
package storage

import (
	"cmp"
	"context"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/lab/spec"
	"github.com/twomachine/twomachine/internal/unavailable"
	"github.com/twomachine/twomachine/topology"
)

// CreateVolume makes a volume of a topology, and returns the daemon's name for it.
// That name begins with prefix, and label is the value of the volume's label.
func CreateVolume(ctx context.Context, client *docker.Client, v topology.Volume, prefix, label string) (string, error) {
	if v.External != "" {
		_, found, err := client.VolumeLabels(ctx, v.External)
		if err == nil && !found {
			err = unavailable.At(topology.Problem{
				Pos: v.Pos, Message: "the daemon has no volume " + v.External, Fix: "create it with docker volume create, or remove external",
			})
		}
		return v.External, err
	}
	name, labels := prefix+"-"+v.Name, spec.Labels(label, "")
	for key, value := range v.Labels {
		labels[key] = cmp.Or(labels[key], value)
	}
	_, err := client.CreateVolume(ctx, docker.VolumeSpec{Name: name, Driver: v.Driver, DriverOpts: v.DriverOpts, Labels: labels})
	return name, err
}
