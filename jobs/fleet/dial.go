package fleet

import (
	"crypto/tls"
	"errors"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/queue"
)

const (
	connectTimeout = 3 * time.Second
	reconnectPause = 200 * time.Millisecond
)

// Options say how to reach a fleet's server.
type Options struct {
	// URL is nats://HOST:PORT or tls://HOST:PORT, or several with commas between. It may hold a
	// user and password, or a token.
	URL string
	// CredsFile holds a NATS user's JWT and seed, an NKey seed alone, or one line USER:PASSWORD.
	CredsFile string
	// CAFile replaces the system's certificate authorities. CertFile and KeyFile are the client's.
	CAFile, CertFile, KeyFile string
	// Lease is for workers: how long a trial stays with one that has gone silent. It is set for
	// the whole queue. 0 leaves it as it is, which at first is 30 s.
	Lease time.Duration
}

// address is the URL without its credentials, and so the only form of it that may be shown.
func (o Options) address() (string, error) {
	var servers []string
	for server := range strings.SplitSeq(o.URL, ",") {
		u, err := url.Parse(strings.TrimSpace(server))
		// A password with a stray '/', '?' or '#' would pass for a host and a path.
		if err != nil || u.Scheme != "nats" && u.Scheme != "tls" || u.Hostname() == "" ||
			strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
			return "", diag.Usage.Errorf("--fleet is not the URL of a NATS server").
				Hintf("give nats://HOST:PORT or tls://HOST:PORT, and put a password in the file that --fleet-creds names")
		}
		servers = append(servers, u.Scheme+"://"+u.Host)
	}
	return strings.Join(servers, ","), nil
}

// flags is how a command line names the fleet at address, for advice.
func (o Options) flags(address string) string {
	flags := "--fleet " + queue.ShellQuote(address)
	for _, file := range []struct{ flag, path string }{
		{"--fleet-creds", o.CredsFile},
		{"--fleet-ca", o.CAFile},
		{"--fleet-cert", o.CertFile},
		{"--fleet-key", o.KeyFile},
	} {
		if file.path != "" {
			flags += " " + file.flag + " " + queue.ShellQuote(file.path)
		}
	}
	return flags
}

// urlHasCredentials is for a URL that address has accepted.
func (o Options) urlHasCredentials() bool { return strings.Contains(o.URL, "@") }

func (o Options) dial(address string) (*nats.Conn, error) {
	security, err := o.security()
	if err != nil {
		return nil, err
	}
	conn, err := nats.Connect(o.URL, append(security,
		nats.Name("evalctl"),
		// The dialer's own look-up is under the timeout, and the library's is not.
		nats.SkipHostLookup(), nats.Timeout(connectTimeout/time.Duration(1+strings.Count(address, ","))),
		nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		// A server that has lost power is noticed in 20 s, well within a lease.
		nats.PingInterval(5*time.Second), nats.MaxPingsOutstanding(3),
		nats.ReconnectWait(reconnectPause), nats.ReconnectJitter(reconnectPause, reconnectPause),
		// What was meant for a server that is gone must fail now, not arrive later.
		nats.ReconnectBufSize(-1),
		// The default prints to stderr. Whatever it would tell also fails a request.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	)...)
	if err != nil {
		return nil, o.dialError(address, err)
	}
	return conn, nil
}

func (o Options) security() ([]nats.Option, error) {
	var options []nats.Option
	if o.CredsFile != "" {
		if o.urlHasCredentials() {
			return nil, diag.Usage.Errorf("both --fleet and --fleet-creds hold credentials").Hintf("take them out of the URL")
		}
		option, err := credentials(o.CredsFile)
		if err != nil {
			return nil, diag.Usage.Errorf("--fleet-creds: %v", err).
				Hintf("name a NATS .creds file, an NKey seed file, or a file with one line USER:PASSWORD")
		}
		options = append(options, option)
	}
	if o.CAFile != "" {
		options = append(options, nats.RootCAs(o.CAFile))
	}
	if (o.CertFile == "") != (o.KeyFile == "") {
		return nil, diag.Usage.Errorf("--fleet-cert and --fleet-key go together").Hintf("give both, or neither")
	}
	if o.CertFile != "" {
		options = append(options, nats.ClientCert(o.CertFile, o.KeyFile))
	}
	// Applying an option reads its files, and an error in that is not the server's.
	for _, option := range options {
		if err := option(&nats.Options{}); err != nil {
			return nil, diag.Usage.Errorf("a file for the fleet cannot be used: %v", err).
				Hintf("check --fleet-creds, and that --fleet-ca, --fleet-cert and --fleet-key are PEM files")
		}
	}
	return options, nil
}

func credentials(path string) (nats.Option, error) {
	if _, err := os.Lstat(path); err != nil && strings.Contains(path, ":") {
		return nil, errors.New("its value names no file, and is not shown since it may hold a password")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text := strings.TrimSpace(string(data))
	if strings.Contains(text, "BEGIN NATS USER JWT") {
		return nats.UserCredentials(path), nil
	}
	if user, password, ok := strings.Cut(text, ":"); ok && !strings.Contains(text, "\n") {
		return nats.UserInfo(user, password), nil
	}
	option, err := nats.NkeyOptionFromSeed(path)
	if err != nil {
		return nil, errors.New(path + " holds no credentials")
	}
	return option, nil
}

// dialError tells what trying again may fix from what it will not.
func (o Options) dialError(address string, err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	// The library passes on some of the server's refusals only as text.
	text := strings.ToLower(err.Error())
	switch {
	case strings.Contains(text, "authorization violation"), errors.Is(err, nats.ErrAuthExpired),
		errors.Is(err, nats.ErrAuthRevoked), errors.Is(err, nats.ErrNkeysNotSupported):
		if o.CredsFile == "" && !o.urlHasCredentials() {
			return diag.Usage.Errorf("the fleet at %s wants credentials, and none were given", address).
				Hintf("name their file with --fleet-creds")
		}
		return diag.Usage.Errorf("the fleet at %s refused the credentials", address).
			Hintf("give valid ones with --fleet-creds")
	case untrusted, errors.Is(err, nats.ErrSecureConnWanted), strings.Contains(text, "remote error: tls"):
		return diag.Usage.Errorf("TLS with the fleet at %s failed: %v", address, err).
			Hintf("check the URL's scheme and host, --fleet-ca, --fleet-cert and --fleet-key")
	}
	return unreachable(address, err)
}
