package trial

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/redact"
	"evalctl/jobs/internal/spec"
)

// minSecretBytes keeps a value such as TOKEN_LIMIT=1 from blanking every 1 in the logs.
const minSecretBytes = 8

// environment is what every command of a run gets from the executing process and the suite.
type environment struct {
	vars     map[string]string
	redactor *redact.Redactor
}

// CheckEnv fails with [diag.EnvMissing] unless this process has the variables that r requires.
func CheckEnv(r artifacts.Runner) error {
	// CI systems turn a secret that is not there into an empty variable.
	missing := slices.DeleteFunc(slices.Clone(r.EnvRequired), func(name string) bool { return os.Getenv(name) != "" })
	if len(missing) > 0 {
		return diag.EnvMissing.Errorf("the runner requires %s, which is unset or empty where the run executes", strings.Join(missing, ", ")).
			Hintf("set it in the environment of the process that executes the run: evalctl run, or the worker")
	}
	return nil
}

func newEnvironment(r artifacts.Runner) (environment, error) {
	if err := CheckEnv(r); err != nil {
		return environment{}, err
	}
	vars := map[string]string{}
	var secrets []string
	for _, name := range slices.Concat(r.EnvAllowlist, r.EnvRequired) {
		if value, set := os.LookupEnv(name); set && !isInvokers(name) {
			vars[name] = value
			if looksSecret(name) && len(value) >= minSecretBytes {
				secrets = append(secrets, value)
			}
		}
	}
	maps.Copy(vars, r.Env)
	for _, name := range r.RedactEnvValues {
		secrets = append(secrets, os.Getenv(name), r.Env[name])
	}
	// A value read from a file ends in a newline, which whoever uses it drops.
	for _, secret := range secrets {
		secrets = append(secrets, strings.TrimSpace(secret))
	}
	var patterns []*regexp.Regexp
	for _, pattern := range r.RedactPatterns {
		re, err := spec.CompilePattern(pattern)
		if err != nil {
			return environment{}, diag.RunCorrupt.Errorf("the run's redact_patterns: %v", err)
		}
		patterns = append(patterns, re)
	}
	return environment{vars: vars, redactor: redact.New(secrets, patterns)}, nil
}

// isInvokers reports whether a variable holds consent or the way into a fleet, which no suite can
// ask for.
func isInvokers(name string) bool {
	return strings.HasPrefix(name, "EVALCTL_ACKNOWLEDGE_") || strings.HasPrefix(name, "EVALCTL_FLEET")
}

func looksSecret(name string) bool {
	return slices.ContainsFunc([]string{"KEY", "TOKEN", "SECRET", "PASSWORD"}, func(word string) bool {
		return strings.Contains(strings.ToUpper(name), word)
	})
}
