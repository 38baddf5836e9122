package cmdline

import (
	"github.com/urfave/cli/v2"

	"evalctl/jobs/fleet"
)

// DefaultStateDir is the state directory unless another is named.
const DefaultStateDir = "evals"

// StateDir makes the --state-dir flag.
func StateDir(into *string) cli.Flag {
	*into = DefaultStateDir
	return FromEnv(String(into, "state-dir", "the `DIR` that holds runs/ and spool/ (default ./evals)"))
}

// WorkDir makes the --work-dir flag.
func WorkDir(into *string) cli.Flag {
	return FromEnv(String(into, "work-dir", "the `DIR` for the trials' workspaces (default: the temporary directory)"))
}

// Fleet makes the flags that name a fleet.
func Fleet(into *fleet.Options) []cli.Flag {
	// Unlike the others it may be empty, to undo EVALCTL_FLEET for one command.
	url := FromEnv(Func("fleet", "use the NATS JetStream server at `URL` in place of the spool", func(text string) error {
		into.URL = text
		return nil
	}))
	return []cli.Flag{
		url,
		FromEnv(String(&into.CredsFile, "fleet-creds", "the `FILE` with the fleet's credentials")),
		FromEnv(String(&into.CAFile, "fleet-ca", "the `FILE` with the certificate authority of the fleet's server")),
		FromEnv(String(&into.CertFile, "fleet-cert", "the `FILE` with this client's TLS certificate")),
		FromEnv(String(&into.KeyFile, "fleet-key", "the `FILE` with that certificate's key")),
	}
}
