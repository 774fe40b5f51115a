package provision

import (
	"archive/tar"
	"compress/gzip"
	"embed"
	"io"
	"path"

	"github.com/twomachine/twomachine/internal/agent/wire"
)

// carried holds prebuilt agents in a release build, so that a release needs no Go toolchain. Other builds hold no agents.
//
//go:embed carried
var carried embed.FS

func carriedName(arch string) string { return "carried/agent-" + arch + ".gz" }

// EmbedsAgent reports whether this program embeds a prebuilt agent for an architecture.
func EmbedsAgent(arch string) bool {
	file, err := carried.Open(carriedName(arch))
	return err == nil && file.Close() == nil
}

func addCarriedAgent(tw *tar.Writer, arch string) error {
	file, err := carried.Open(carriedName(arch))
	if err != nil {
		return err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	binary, err := io.ReadAll(unzipped)
	if err != nil {
		return err
	}
	if err := tw.WriteHeader(&tar.Header{Name: path.Base(wire.AgentPath), Mode: 0o755, Size: int64(len(binary))}); err != nil {
		return err
	}
	_, err = tw.Write(binary)
	return err
}
