package fleet

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"evalctl/artifacts/diag"
	"evalctl/jobs"
)

func fileWith(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, content, 0o600))
	return path
}

func TestConnectRefuses(t *testing.T) {
	t.Parallel()
	const secret = "hunter2"
	url := serve(t, &server.Options{Username: "me", Password: "right"})
	host := strings.TrimPrefix(url, "nats://")
	junk := fileWith(t, []byte(secret))
	for _, c := range []struct {
		Options
		says string
	}{
		{Options{URL: host}, "not the URL"},
		{Options{URL: "nats://me:" + secret + "%@" + host}, "not the URL"},
		{Options{URL: "nats://me:1#" + secret + "@" + host}, "not the URL"},
		{Options{URL: "nats://me:1," + secret + "@" + host}, "not the URL"},
		{Options{URL: url}, "wants credentials"},
		{Options{URL: url, CredsFile: "me:" + secret}, "names no file"},
		{Options{URL: "nats://me:" + secret + "@" + host, CredsFile: fileWith(t, []byte("me:right"))}, "both"},
		{Options{URL: "nats://" + secret + "@" + host}, "refused the credentials"},
		{Options{URL: url, CredsFile: fileWith(t, []byte("me:"+secret))}, "refused the credentials"},
		{Options{URL: url, CredsFile: junk}, "holds no credentials"},
		{Options{URL: url, CredsFile: junk + ".missing"}, "--fleet-creds"},
		{Options{URL: url, CAFile: junk}, "cannot be used"},
		{Options{URL: url, CertFile: junk}, "go together"},
		{Options{URL: "tls://me:" + secret + "@" + host}, "TLS"},
		{Options{URL: url, CredsFile: fileWith(t, []byte("me:right\r\n"))}, "no JetStream"},
	} {
		_, err := Connect(t.Context(), c.Options)
		if !diag.Is(err, diag.Usage) || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), secret) {
			t.Errorf("%+v: got %v, want %q", c.Options, err, c.says)
		}
	}
}

func TestConnectGivesUpOnSilence(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for a timeout")
	}
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer func() { check(t, silent.Close()) }()
	_, err = Connect(t.Context(), Options{URL: "nats://" + silent.Addr().String()})
	wantCode(t, err, diag.JobTransient)
}

type identity struct {
	nkeys.KeyPair
	public string
	seed   []byte
}

func newIdentity(t *testing.T, kind nkeys.PrefixByte) identity {
	pair, err := nkeys.CreatePair(kind)
	check(t, err)
	public, err := pair.PublicKey()
	seed, seedErr := pair.Seed()
	check(t, err, seedErr)
	return identity{pair, public, seed}
}

func wantAuthenticated(t *testing.T, o Options) {
	t.Helper()
	f, err := Connect(t.Context(), o)
	check(t, err)
	defer f.Close()
	for _, d := range f.Doctor(t.Context()) {
		if d.Health != jobs.HealthOK && !strings.Contains(d.Message, "not encrypted") {
			t.Errorf("%+v", d)
		}
	}
}

func TestConnectWithSeed(t *testing.T) {
	t.Parallel()
	user := newIdentity(t, nkeys.PrefixByteUser)
	url := serve(t, &server.Options{JetStream: true, Nkeys: []*server.NkeyUser{{Nkey: user.public}}})
	wantAuthenticated(t, Options{URL: url, CredsFile: fileWith(t, user.seed)})
}

func TestConnectWithJWT(t *testing.T) {
	t.Parallel()
	operator, user := newIdentity(t, nkeys.PrefixByteOperator), newIdentity(t, nkeys.PrefixByteUser)
	system, team := newIdentity(t, nkeys.PrefixByteAccount), newIdentity(t, nkeys.PrefixByteAccount)
	sign := func(claims jwt.Claims, by identity) string {
		token, err := claims.Encode(by.KeyPair)
		check(t, err)
		return token
	}
	account := jwt.NewAccountClaims(team.public)
	account.Limits.DiskStorage = jwt.NoLimit
	accounts := &server.MemAccResolver{}
	creds, err := jwt.FormatUserConfig(sign(jwt.NewUserClaims(user.public), team), user.seed)
	check(t, err, accounts.Store(team.public, sign(account, operator)),
		accounts.Store(system.public, sign(jwt.NewAccountClaims(system.public), operator)))
	url := serve(t, &server.Options{JetStream: true, TrustedKeys: []string{operator.public}, SystemAccount: system.public, AccountResolver: accounts})
	wantAuthenticated(t, Options{URL: url, CredsFile: fileWith(t, creds)})
}
