package main_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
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
)

// natsServer is a real server on loopback: the embedded one, or the program that $NATS_SERVER names.
type natsServer struct {
	t   testing.TB
	dir string
	// config listens on anyPort. A restart keeps the address that the first start was given.
	config  string
	address string
	stop    func()
}

const anyPort = "127.0.0.1:-1"

func startServer(t testing.TB) *natsServer {
	t.Helper()
	s := &natsServer{t: t, dir: t.TempDir(), address: anyPort}
	s.config = fmt.Sprintf("listen: %q\njetstream { store_dir: %q }\n", anyPort, s.dir)
	s.start()
	return s
}

// startDeployedServer runs deploy/nats/nats-server.conf with other paths and another address. Its
// certificate, server.pem, is its own authority, and serves clients too.
func startDeployedServer(t testing.TB, password string, edits ...string) *natsServer {
	t.Helper()
	s := &natsServer{t: t, dir: t.TempDir(), address: anyPort}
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

func (s *natsServer) start() {
	s.t.Helper()
	s.write("nats-server.conf", []byte(strings.Replace(s.config, anyPort, s.address, 1)))
	if program := os.Getenv("NATS_SERVER"); program != "" {
		s.startProgram(program)
		return
	}
	options, err := server.ProcessConfigFile(s.path("nats-server.conf"))
	s.check(err)
	options.NoLog, options.NoSigs = true, true
	embedded, err := server.NewServer(options)
	s.check(err)
	s.stop = func() {
		embedded.Shutdown()
		embedded.WaitForShutdown()
	}
	s.t.Cleanup(s.stop)
	if embedded.Start(); !embedded.ReadyForConnections(testTimeout) {
		s.t.Fatal("the server did not start")
	}
	s.address = embedded.Addr().String()
}

func (s *natsServer) startProgram(program string) {
	s.t.Helper()
	proc := startProcess(s.t, exec.Command(program, "-c", s.path("nats-server.conf")))
	s.stop = func() {
		proc.signal(syscall.SIGINT)
		proc.wait()
	}
	eventually(s.t, "the server is ready", func() bool {
		select {
		case <-proc.exited:
			s.t.Fatalf("%s exited:\n%s", program, &proc.stderr)
		default:
		}
		return strings.Contains(proc.stderr.String(), "Server is ready")
	})
	s.address = regexp.MustCompile(`client connections on (\S+)`).FindStringSubmatch(proc.stderr.String())[1]
}

// box returns a machine of the fleet: a project that shares no directory with any other.
func (s *natsServer) box() *project {
	s.t.Helper()
	return newProject(s.t).with("EVALCTL_FLEET=nats://" + s.address)
}
