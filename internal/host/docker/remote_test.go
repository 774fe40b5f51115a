package docker_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"testing"
	"time"

	"github.com/twomachine/twomachine/internal/host/docker"
	"github.com/twomachine/twomachine/internal/host/docker/dockertest"
	"github.com/twomachine/twomachine/internal/testutil/labtest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// proxy returns an unstarted server on loopback, in front of the daemon's socket.
func proxy(t *testing.T, c *docker.Client) *httptest.Server {
	t.Helper()
	quiet := log.New(io.Discard, "", 0) // refused handshakes are expected
	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", strings.TrimPrefix(c.Endpoint.Host, "unix://"))
	}}
	server := httptest.NewUnstartedServer(&httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", "daemon" },
		Transport: transport, FlushInterval: -1, ErrorLog: quiet,
	})
	server.Config.ErrorLog = quiet
	t.Cleanup(transport.CloseIdleConnections)
	t.Cleanup(server.Close)
	return server
}

// selfSigned returns a certificate for loopback, and its key, that serves as
// authority, server and client.
func selfSigned() (certPEM, keyPEM string) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	encode := func(kind string, data []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}))
	}
	return encode("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))),
		encode("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))
}

func TestTCP(t *testing.T) {
	local := dockertest.Connect(t)
	isolate(t)
	server := proxy(t, local)
	server.Start()
	t.Setenv("DOCKER_HOST", "tcp://"+server.Listener.Addr().String())
	checkRemote(t, local)
}

func TestTLS(t *testing.T) {
	local := dockertest.Connect(t)
	cert, key := selfSigned()
	stranger, _ := selfSigned()
	server := proxy(t, local)
	server.TLS = &tls.Config{
		Certificates: []tls.Certificate{must(tls.X509KeyPair([]byte(cert), []byte(key)))},
		ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool(),
	}
	server.TLS.ClientCAs.AppendCertsFromPEM([]byte(cert))
	server.StartTLS()
	host := "tcp://" + server.Listener.Addr().String()
	good := dockertest.Folder(t, map[string]string{"ca.pem": cert, "cert.pem": cert, "key.pem": key})
	distrustful := dockertest.Folder(t, map[string]string{"ca.pem": stranger, "cert.pem": cert, "key.pem": key})
	use := func(t *testing.T, variable, certs string) {
		isolate(t)
		t.Setenv("DOCKER_HOST", host)
		t.Setenv(variable, "1")
		t.Setenv("DOCKER_CERT_PATH", certs)
	}

	t.Run("variables", func(t *testing.T) {
		use(t, "DOCKER_TLS_VERIFY", good)
		checkRemote(t, local)
	})
	t.Run("context", func(t *testing.T) {
		isolate(t)
		contextCommand(t, "create", "far", "--docker", fmt.Sprintf("host=%s,ca=%[2]s/ca.pem,cert=%[2]s/cert.pem,key=%[2]s/key.pem", host, good))
		t.Setenv("DOCKER_CONTEXT", "far")
		if c, err := connect(t, ""); err != nil || c.Endpoint.Host != host {
			t.Errorf("got %+v, %v", c, err)
		}
	})
	t.Run("unverified", func(t *testing.T) {
		use(t, "DOCKER_TLS", distrustful)
		if _, err := connect(t, ""); err != nil {
			t.Error(err)
		}
	})
	t.Run("another authority", func(t *testing.T) {
		use(t, "DOCKER_TLS_VERIFY", distrustful)
		_, err := connect(t, "")
		dockertest.WantUnavailable(t, err, host, "unknown authority", "key.pem in "+distrustful)
	})
	t.Run("no client certificate", func(t *testing.T) {
		anonymous := dockertest.Folder(t, map[string]string{"ca.pem": cert})
		use(t, "DOCKER_TLS_VERIFY", anonymous)
		_, err := connect(t, "")
		dockertest.WantUnavailable(t, err, host, "key.pem in "+anonymous)
	})
	t.Run("no TLS", func(t *testing.T) {
		isolate(t)
		_, err := connect(t, host)
		dockertest.WantUnavailable(t, err, host, "fix: set DOCKER_TLS_VERIFY=1")
	})
}

func TestSSH(t *testing.T) {
	local := dockertest.Connect(t)
	isolate(t)
	dir := t.TempDir()
	server := labtest.StartSSHD(t, dir)
	t.Setenv("PATH", server.Path)
	host := server.URL + strings.TrimPrefix(local.Endpoint.Host, "unix://")
	t.Setenv("DOCKER_HOST", host)
	t.Run("logged in", func(t *testing.T) { checkRemote(t, local) })

	dockertest.Write(t, dir, map[string]string{"authorized": ""})
	_, err := connect(t, "")
	dockertest.WantUnavailable(t, err, host, "Permission denied (publickey)", "fix: check that ssh logs in")
	if strings.Contains(err.Error(), "example.com") {
		t.Errorf("the error names a host that nobody gave: %v", err)
	}
}

// checkRemote connects as the environment says, and uses the daemon that way.
func checkRemote(t *testing.T, local *docker.Client) {
	t.Helper()
	remote, err := connect(t, "")
	if err != nil {
		t.Fatal(err)
	}
	if remote.IsLocal() || remote.Version != local.Version {
		t.Fatalf("reached version %s at %v, want %s by another way", remote.Version, remote.Endpoint, local.Version)
	}
	checkOwnedStream(t, local, remote)
}
