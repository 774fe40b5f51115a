// Package docker makes every call to the daemon. No type of Docker's client
// leaves it, so that the client can be replaced.
package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/cli/cli/connhelper"
	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/versions"
	"github.com/docker/docker/client"
	"github.com/docker/go-connections/tlsconfig"

	"github.com/twomachine/twomachine/internal/unavailable"
)

const connectLimit = 20 * time.Second

// A Client speaks to one daemon. It is safe for concurrent use.
type Client struct {
	Endpoint Endpoint
	// Version is the daemon's, and APIVersion the one agreed with it.
	Version, APIVersion string
	// Arch is the daemon's architecture, as GOARCH spells it.
	Arch string

	api         *client.Client
	transport   *http.Transport
	patience    time.Duration
	life        context.Context
	lose        context.CancelCauseFunc
	stopMonitor func()
	// lastDownload is when any pull or build last told of progress.
	lastDownload atomic.Pointer[time.Time]
}

// Connect agrees on an API version with the daemon. It tries no other.
func Connect(ctx context.Context, e Endpoint) (*Client, error) {
	// Starts and removals come in bursts, and over ssh a connection is a login.
	c := &Client{Endpoint: e, transport: &http.Transport{MaxIdleConnsPerHost: 16, IdleConnTimeout: 30 * time.Second}, stopMonitor: func() {}}
	c.life, c.lose = context.WithCancelCause(context.Background())
	c.patience = silenceLimit
	httpClient := &http.Client{Transport: c.transport, CheckRedirect: client.CheckRedirect}
	options, err := clientOptions(e, httpClient, c.transport)
	var api *client.Client
	if err == nil {
		api, err = client.NewClientWithOpts(append(options, client.WithVersionFromEnv(), client.WithAPIVersionNegotiation())...)
	}
	if err != nil {
		return nil, unavailable.Errorf("use unix:///PATH, tcp://HOST:PORT or ssh://USER@HOST, with readable certificates for TLS",
			"cannot use the Docker daemon at %s: %v", e, err)
	}
	cutWhenLost(c.life, c.transport, e.Host)
	limited, cancel := context.WithTimeout(ctx, connectLimit)
	defer cancel()
	version, err := greet(limited, api)
	if err == nil && version.Os != "linux" {
		err = fmt.Errorf("it runs %s containers, not Linux ones", version.Os)
	}
	if err != nil {
		_ = api.Close()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, connectError(e, err)
	}
	httpClient.Transport = bounded{c, httpClient.Transport}
	c.Version, c.APIVersion, c.Arch, c.api = version.Version, api.ClientVersion(), version.Arch, api
	return c, nil
}

// greet agrees on a version itself, as the client would go on if that failed.
func greet(ctx context.Context, api *client.Client) (types.Version, error) {
	ping, err := api.Ping(ctx)
	if err != nil {
		return types.Version{}, err
	}
	api.NegotiateAPIVersionPing(ping)
	return api.ServerVersion(ctx)
}

func connectError(e Endpoint, err error) error {
	fix := "start Docker, or point DOCKER_HOST or --docker-host at a daemon that runs"
	switch text := withoutURL(err).Error(); {
	case errdefs.IsInternal(err):
		fix = "see the daemon's log"
	case strings.Contains(text, "API version"):
		fix = "unset DOCKER_API_VERSION if it is set; otherwise upgrade the older of the two"
	case strings.HasPrefix(e.Host, "ssh://"):
		fix = "check that ssh logs in there without a prompt, and that docker version works once it has"
	case strings.Contains(text, "permission denied"):
		fix = "add this user to the docker group, or use rootless Docker"
	case e.TLS == nil && strings.Contains(text, "HTTPS server"):
		fix = "set DOCKER_TLS_VERIFY=1, and DOCKER_CERT_PATH to the folder of its certificates"
	case e.TLS != nil && !strings.Contains(text, "Cannot connect to the Docker daemon"):
		fix = "check that it speaks TLS, and ca.pem, cert.pem and key.pem in " + e.TLS.Dir
	}
	return unavailable.Errorf(fix, "no Docker daemon at %s: %v", e, plainCause(err))
}

// withoutURL drops a request's URL, which says nothing. Over ssh its host is a
// made-up one.
func withoutURL(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}

func plainCause(err error) error {
	if strings.Contains(err.Error(), "Cannot connect to the Docker daemon") {
		return errors.New("nothing answers there")
	} else if broken, ok := errors.AsType[*brokenCall](err); ok {
		return errors.New("it " + broken.what)
	} else if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("it takes connections, but gave no answer for %v", connectLimit)
	} else if errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		return errors.New("it dropped the connection")
	}
	return withoutURL(err)
}

func clientOptions(e Endpoint, through *http.Client, transport *http.Transport) ([]client.Opt, error) {
	helper, err := connhelper.GetConnectionHelper(e.Host)
	if err != nil {
		return nil, err
	}
	httpClient := client.WithHTTPClient(through)
	if helper != nil {
		return []client.Opt{httpClient, client.WithHost(helper.Host), client.WithDialContext(helper.Dialer),
			func(*client.Client) error { transport.Proxy = nil; return nil }}, nil
	}
	if scheme, _, _ := strings.Cut(e.Host, "://"); scheme != "unix" && scheme != "tcp" {
		return nil, fmt.Errorf("unknown scheme %q", scheme)
	}
	if e.TLS != nil {
		ifPresent := func(name string) string {
			if path := filepath.Join(e.TLS.Dir, name); exists(path) {
				return path
			}
			return ""
		}
		transport.TLSClientConfig, err = tlsconfig.Client(tlsconfig.Options{
			CAFile: ifPresent("ca.pem"), CertFile: ifPresent("cert.pem"), KeyFile: ifPresent("key.pem"),
			InsecureSkipVerify: e.TLS.SkipVerify, ExclusiveRootPools: true,
		})
	}
	return []client.Opt{httpClient, client.WithHost(e.Host)}, err
}

// Close drops idle connections.
func (c *Client) Close() error {
	c.stopMonitor()
	return c.api.Close()
}

// IsLocal reports whether the daemon is reached through a socket of this host.
func (c *Client) IsLocal() bool { return strings.HasPrefix(c.Endpoint.Host, "unix://") }

// Now returns the time by the daemon's clock, which is the one that dates its
// objects.
func (c *Client) Now(ctx context.Context) (time.Time, error) {
	info, err := c.api.Info(ctx)
	if err != nil {
		return time.Time{}, failed("asking the time", err)
	}
	return time.Parse(time.RFC3339Nano, info.SystemTime)
}

func (c *Client) olderThan(version string) bool { return versions.LessThan(c.APIVersion, version) }

// uninterrupted is the context for a call that makes something. Giving up on
// such a call does not stop the daemon, and the thing would appear after the
// clean-up.
func uninterrupted(ctx context.Context) context.Context {
	if ctx.Err() != nil {
		return ctx
	}
	return context.WithoutCancel(ctx)
}
