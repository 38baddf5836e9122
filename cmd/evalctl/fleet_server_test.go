package main_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// natsServer is a real server on loopback: the embedded one, or the program that $NATS_SERVER names.
type natsServer struct {
	t   testing.TB
	dir string
	// config listens on anyPort. A restart keeps the address that the first start was given.
	config  string
	address string
	stop    func()
	// process is nil for an embedded server.
	process *process
}

const anyPort = "127.0.0.1:-1"

// newServer configures a server with JetStream and any further settings, and does not start it.
func newServer(t testing.TB, settings ...string) *natsServer {
	t.Helper()
	if testing.Short() {
		t.Skip("starts a NATS server")
	}
	s := &natsServer{t: t, dir: t.TempDir(), address: anyPort}
	s.config = fmt.Sprintf("listen: %q\njetstream { store_dir: %q }\n%s\n", anyPort, s.dir, strings.Join(settings, "\n"))
	return s
}

func startServer(t testing.TB, settings ...string) *natsServer {
	t.Helper()
	s := newServer(t, settings...)
	s.start()
	return s
}

// startDeployedServer runs deploy/nats/nats-server.conf with other paths and another address. Its
// certificate, server.pem, is its own authority, and serves clients too.
func startDeployedServer(t testing.TB, password string, edits ...string) *natsServer {
	t.Helper()
	s := newServer(t)
	config, err := os.ReadFile("../../deploy/nats/nats-server.conf")
	s.check(err)
	s.config = strings.NewReplacer(edits...).Replace(string(config))
	s.config = strings.NewReplacer("0.0.0.0:4222", anyPort, "/etc/nats", s.dir, "/var/lib/nats", s.dir, "200GB", "1GB").Replace(s.config)
	if !strings.Contains(s.config, anyPort) {
		t.Fatal("the configuration would listen beyond loopback")
	}
	s.write("password.conf", fmt.Appendf(nil, "PASSWORD: %q\n", password))
	s.writeCertificate()
	s.start()
	return s
}

func (s *natsServer) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *natsServer) path(name string) string { return filepath.Join(s.dir, name) }

func (s *natsServer) write(name string, data []byte) {
	s.t.Helper()
	s.check(os.WriteFile(s.path(name), data, 0o600))
}

func (s *natsServer) writeCertificate() {
	s.t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	s.check(err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	s.check(err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	s.check(err)
	s.write("server.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
	s.write("server.key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
}

// writeConfig returns the file's path.
func (s *natsServer) writeConfig() string {
	s.t.Helper()
	s.write("nats-server.conf", []byte(strings.Replace(s.config, anyPort, s.address, 1)))
	return s.path("nats-server.conf")
}

func (s *natsServer) start() {
	s.t.Helper()
	if os.Getenv("NATS_SERVER") != "" {
		s.startAsProcess()
		return
	}
	options, err := server.ProcessConfigFile(s.writeConfig())
	s.check(err)
	options.NoLog, options.NoSigs = true, true
	embedded, err := server.NewServer(options)
	s.check(err)
	s.stop = func() {
		embedded.Shutdown()
		embedded.WaitForShutdown()
	}
	s.t.Cleanup(s.stop)
	embedded.Start()
	if !embedded.ReadyForConnections(testTimeout) {
		s.t.Fatal("the server did not start")
	}
	s.address = embedded.Addr().String()
}

// serverConfigVariable makes the test binary a NATS server, with the configuration that it names.
const serverConfigVariable = "EVALCTL_TEST_NATS_CONFIG"

func init() {
	config := os.Getenv(serverConfigVariable)
	if config == "" {
		return
	}
	options, err := server.ProcessConfigFile(config)
	if err != nil {
		log.Fatal(err)
	}
	embedded, err := server.NewServer(options)
	if err != nil {
		log.Fatal(err)
	}
	embedded.ConfigureLogger()
	embedded.Start()
	// The input ends when the tests do, even if they are killed.
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

func (s *natsServer) command() *exec.Cmd {
	s.t.Helper()
	if program := os.Getenv("NATS_SERVER"); program != "" {
		return exec.Command(program, "-c", s.writeConfig())
	}
	self, err := os.Executable()
	s.check(err)
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), serverConfigVariable+"="+s.writeConfig())
	_, err = cmd.StdinPipe() // cmd.Wait closes it
	s.check(err)
	return cmd
}

// startAsProcess starts a server that can be killed.
func (s *natsServer) startAsProcess() {
	s.t.Helper()
	proc := startProcess(s.t, s.command())
	s.process = proc
	s.stop = func() {
		proc.signal(syscall.SIGINT)
		proc.wait()
	}
	eventually(s.t, "the server is ready", func() bool {
		select {
		case <-proc.exited:
			s.t.Fatalf("the server exited:\n%s", &proc.stderr)
		default:
		}
		return strings.Contains(proc.stderr.String(), "Server is ready")
	})
	s.address = regexp.MustCompile(`client connections on (\S+)`).FindStringSubmatch(proc.stderr.String())[1]
}

// box returns a machine of the fleet: a project that shares no directory with any other.
func (s *natsServer) box() *project {
	s.t.Helper()
	return newProject(s.t).with("EVALCTL_FLEET=" + s.url())
}

func (s *natsServer) url() string { return "nats://" + s.address }

// connectJetStream returns a client for a test that looks at or changes what a server stores.
func connectJetStream(t testing.TB, url string, options ...nats.Option) jetstream.JetStream {
	t.Helper()
	conn, err := nats.Connect(url, append(options, nats.Timeout(testTimeout), nats.MaxReconnects(-1))...)
	orFatal(t, err)
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	orFatal(t, err)
	return js
}
