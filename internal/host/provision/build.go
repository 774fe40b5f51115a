package provision

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/twomachine/twomachine/internal/filetree"
	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/input/hint"
	"github.com/twomachine/twomachine/internal/input/textfile"
	"github.com/twomachine/twomachine/internal/unavailable"
	"github.com/twomachine/twomachine/topology"
)

// packedDockerfile is the Dockerfile's name in the build context that is sent to the daemon.
const packedDockerfile = ".twomachine.Dockerfile"

var remoteContext = regexp.MustCompile(`^([a-z]+://|git@|github\.com/)`)

// build asks the daemon to build on every run. The layer cache makes that quick, and only the daemon knows whether a
// FROM image has changed.
func (p *Provisioner) build(ctx context.Context, want topology.Image) (docker.Image, error) {
	plan := *want.Build
	plan.Labels = map[string]string{docker.CacheLabel: "build"}
	maps.Copy(plan.Labels, want.Build.Labels)
	var write func(*tar.Writer) error
	source := &buildContext{}
	build, fix := p.client.Build, "correct the Dockerfile"
	if !remoteContext.MatchString(plan.Context) {
		var err error
		if source, err = openContext(plan); err != nil {
			if missing, ok := errors.AsType[*fs.PathError](err); ok && isUnpacked(want) {
				missing.Path = filepath.Base(missing.Path)
			}
			return docker.Image{}, topology.Problems{
				notBuilt(want, err.Error(), "check context and dockerfile, which are relative to the Compose file"),
			}
		}
		write, plan.Dockerfile = source.write, packedDockerfile
		if syntax := buildKitSyntax(source.dockerfile); syntax != "" {
			build = p.client.BuildWithBuildKit
			fix += fmt.Sprintf(". The daemon's classic builder does not take %s, so its BuildKit was used; "+
				"if that is too old for the file, upgrade Docker, or build with docker buildx and name the result in image", syntax)
		}
	}
	id, err := p.builds.get(ctx, p.buildKey(plan, source, want.Platform), func() (string, error) {
		return build(ctx, plan, want.Platform, write, func(step string) { p.progress("building " + buildName(want) + ": " + step) })
	})
	if failure, ok := errors.AsType[*docker.BuildError](err); ok {
		if failure.Pull {
			const pullFix = "check the name of the image that it starts from, or run docker login"
			return docker.Image{}, unavailable.At(notBuilt(want, err.Error(), pullFix))
		}
		return docker.Image{}, topology.Problems{source.explain(want, failure, fix)}
	}
	if err != nil {
		return docker.Image{}, err
	}
	// The first tag lets prune find the image. The second is the name that Compose would give it.
	for _, name := range []string{docker.Prefix + "build:" + strings.TrimPrefix(id, "sha256:")[:16], want.Name} {
		if name != "" {
			if err := p.client.Tag(ctx, id, name); err != nil {
				return docker.Image{}, fmt.Errorf("naming the image %s: %w", name, err)
			}
		}
	}
	return p.freshImage(ctx, id)
}

// buildKey identifies a build by its inputs, ignoring the name of the resulting image. Builds with the same key must
// run only once, since a Dockerfile step may give a different result each time.
func (p *Provisioner) buildKey(plan topology.Build, source *buildContext, platform string) string {
	var ignored []string
	if source.ignored != nil { // the context is local
		plan.Context, plan.Inline = source.dir, string(source.dockerfile)
		for _, pattern := range source.ignored.Patterns() {
			ignored = append(ignored, fmt.Sprint(pattern.Exclusion(), pattern))
		}
	}
	// Maps are printed in the order of their keys, and an empty map or list is printed as a nil one is.
	return digest(fmt.Sprintf("%q %q %q %q %q %q %q %q %q %q", plan.Context, plan.Dockerfile, plan.Inline, plan.Target, plan.Args,
		plan.Labels, plan.Network, plan.ExtraHosts, plan.CacheFrom, ignored),
		fmt.Sprint(plan.ShmSize, plan.NoCache, plan.Pull), cmp.Or(platform, "linux/"+p.arch))
}

// buildName names a build in messages. It includes the position, since builds may share a context.
func buildName(want topology.Image) string {
	name := cmp.Or(want.Name, "the image")
	if want.Pos.File == "" {
		return name
	}
	return name + " at " + want.Pos.String()
}

func notBuilt(want topology.Image, cause, fix string) topology.Problem {
	return topology.Problem{Pos: want.Pos, Message: strings.TrimSpace("the image "+want.Name) + " does not build: " + cause, Fix: fix}
}

// isUnpacked reports whether a build is defined inside a scenario file. The build's files are then in a temporary
// folder, whose path means nothing to the user.
func isUnpacked(want topology.Image) bool { return filepath.Ext(want.Pos.File) == ".txtar" }

// unknownTarget and parseError match the messages of both builders.
var (
	unknownTarget = regexp.MustCompile(`failed to reach build target|target stage \S+ could not be found`)
	parseError    = regexp.MustCompile(`(?is)parse error (?:on )?line (\d+): (.*)`)
	stageName     = regexp.MustCompile(`(?im)^[ \t]*FROM\s(?:.|\\\r?\n)*\sAS[ \t]+(\S+)`)
)

// explain turns a failed build into a problem, at a line of the Dockerfile if the user can open that file.
func (c *buildContext) explain(want topology.Image, failure *docker.BuildError, fix string) topology.Problem {
	if unknownTarget.MatchString(failure.Error()) {
		var stages []string
		for _, match := range stageName.FindAllSubmatch(c.dockerfile, -1) {
			stages = append(stages, string(match[1]))
		}
		fix = "remove target, or name a stage with FROM IMAGE AS " + want.Build.Target
		if len(stages) > 0 {
			fix = hint.Choose(want.Build.Target, stages)
		}
		return notBuilt(want, fmt.Sprintf("its target %q is not a stage of the Dockerfile", want.Build.Target), fix)
	}
	if match := parseError.FindStringSubmatch(failure.Error()); match != nil {
		lines := strings.Split(string(c.dockerfile), "\n")
		if n, _ := strconv.Atoi(match[1]); c.dockerfile != nil && n >= 1 && n <= len(lines) {
			line, cause := lines[n-1], match[2]
			if c.dockerfilePath == "" || isUnpacked(want) {
				return notBuilt(want, fmt.Sprintf("line %d of its Dockerfile: %s\n%s", n, cause, strings.TrimSpace(line)), fix)
			}
			pos := topology.Pos{File: textfile.Display(c.dockerfilePath), Line: n, Column: 1 + len(line) - len(strings.TrimLeft(line, " \t"))}
			return topology.Problem{Pos: pos, Message: buildName(want) + " does not build: " + cause, Fix: fix}
		}
	}
	if failure.Log == "" {
		fix = "if that is not about the build, see the daemon's log; otherwise " + fix
	}
	return notBuilt(want, strings.TrimSpace(failure.Error()+"\n"+failure.Log), fix)
}

// buildKitOnly matches syntax that needs BuildKit. The Dockerfile is checked in advance, because the classic builder
// does not reject all such syntax: it runs a here-document as an empty command.
var buildKitOnly = regexp.MustCompile(`(?im)^[ \t]*(?:` +
	`(?:RUN|COPY|ADD)(?:[\s\\]+--\S+)*?[\s\\]+(--(?:mount|network|security|chmod|link|parents|exclude|checksum|keep-git-dir|unpack))\b|` +
	`(?:RUN|COPY|ADD)\b.*\s(<<-?["']?[a-z_]\w*["']?)|` +
	`(?:FROM|ARG)\b.*?\b((?-i:(?:BUILD|TARGET)(?:PLATFORM|OS|ARCH|VARIANT)))\b)`)

// buildKitSyntax returns the first construct in a Dockerfile that needs BuildKit, or "".
func buildKitSyntax(dockerfile []byte) string {
	if match := buildKitOnly.FindSubmatch(dockerfile); match != nil {
		return string(slices.Concat(match[1:]...))
	}
	return ""
}

// A buildContext is a folder on the host, without the files that .dockerignore excludes.
type buildContext struct {
	dir        string
	dockerfile []byte
	// dockerfilePath is empty for an inline Dockerfile.
	dockerfilePath string
	ignored        *patternmatcher.PatternMatcher
}

func openContext(plan topology.Build) (_ *buildContext, err error) {
	c := &buildContext{dockerfile: []byte(plan.Inline)}
	if plan.Context != "" {
		if c.dir, err = filepath.EvalSymlinks(plan.Context); err != nil {
			return nil, err
		}
	}
	dockerfile := cmp.Or(plan.Dockerfile, "Dockerfile")
	if !filepath.IsAbs(dockerfile) {
		dockerfile = filepath.Join(c.dir, dockerfile)
	}
	if plan.Inline == "" {
		c.dockerfilePath = dockerfile
		if c.dockerfile, err = os.ReadFile(dockerfile); err != nil {
			return nil, err
		}
	}
	var patterns []string
	if c.dir != "" {
		if patterns, err = ignorePatterns(dockerfile+".dockerignore", filepath.Join(c.dir, ".dockerignore")); err != nil {
			return nil, err
		}
	}
	c.ignored, err = patternmatcher.New(patterns)
	return c, err
}

// ignorePatterns reads the first of the files that exists. An unreadable file is an error, since its patterns may be
// what keeps a secret out of the image.
func ignorePatterns(files ...string) ([]string, error) {
	for _, file := range files {
		if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		text, unreadable := textfile.Read(file, 1<<20)
		if unreadable != nil {
			return nil, fmt.Errorf("%s: %w", textfile.Display(file), unreadable)
		}
		return ignorefile.ReadAll(bytes.NewReader(text))
	}
	return nil, nil
}

func (c *buildContext) write(tw *tar.Writer) error {
	// If .dockerignore lists the Dockerfile and itself, the daemon hides both files from COPY.
	generated := map[string][]byte{packedDockerfile: c.dockerfile, ".dockerignore": []byte(packedDockerfile + "\n.dockerignore\n")}
	for name, data := range generated {
		if err := tw.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(data))}); err != nil {
			return err
		}
		if _, err := tw.Write(data); err != nil {
			return err
		}
	}
	if c.dir == "" {
		return nil
	}
	return filetree.Walk(c.dir, func(rel, path string, info fs.FileInfo) error {
		ignored, err := c.ignored.MatchesOrParentMatches(rel)
		switch {
		case err != nil || rel == "." || rel == ".dockerignore":
			return err
		case !ignored:
			return filetree.Add(tw, rel, path, info)
		case info.IsDir() && !c.ignored.Exclusions():
			return fs.SkipDir
		}
		return nil
	})
}
