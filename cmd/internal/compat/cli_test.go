//go:build compat

package compat

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

type capabilities struct {
	Features, Scorers []string
	Verbs             []verb
	Codes             []struct {
		Code     string
		ExitCode int `json:"exit_code"`
	}
	LogEvents          []struct{ Event, Level, Fields string } `json:"log_events"`
	Environment        []struct{ Name string }
	CommandEnvironment []struct{ Name string } `json:"command_environment"`
}

type verb struct {
	Name                string
	NeedsAcknowledgment bool `json:"needs_acknowledgment"`
	Flags               []struct {
		Name, Value, Env string
		Choices          []string
	}
}

func (p *project) capabilities(v version) capabilities {
	p.t.Helper()
	return decode[capabilities](p.t, p.evalctl(v, "capabilities"))
}

func TestCapabilities(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	wantAllKept(t, p.capabilities(released).promises(), p.capabilities(current).promises())
}

func TestWorkerFlags(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	wantAllKept(t, p.workerPromises(released), p.workerPromises(current))
}

// wantAllKept compares two lists of promises, each of which is a short sentence.
func wantAllKept(t *testing.T, before, after []string) {
	t.Helper()
	if len(before) == 0 {
		t.Fatal("found no promises in the release")
	}
	for _, promise := range before {
		if !slices.Contains(after, promise) {
			t.Errorf("true only of the release: %s", promise)
		}
	}
}

func (c capabilities) promises() []string {
	var all []string
	for _, feature := range c.Features {
		all = append(all, "there is a feature "+feature)
	}
	for _, scorer := range c.Scorers {
		all = append(all, "there is a scorer "+scorer)
	}
	for _, v := range c.Verbs {
		all = append(all, v.promises()...)
	}
	for _, code := range c.Codes {
		all = append(all, fmt.Sprintf("code %s has exit status %d", code.Code, code.ExitCode))
	}
	for _, event := range c.LogEvents {
		all = append(all, fmt.Sprintf("event %s has level %s", event.Event, event.Level))
		for _, field := range fieldNames(event.Fields) {
			all = append(all, fmt.Sprintf("event %s has field %s", event.Event, field))
		}
	}
	for _, variable := range c.Environment {
		all = append(all, "evalctl reads $"+variable.Name)
	}
	for _, variable := range c.CommandEnvironment {
		all = append(all, "commands get $"+variable.Name)
	}
	return all
}

func (v verb) promises() []string {
	all := []string{fmt.Sprintf("there is a verb %s, with needs_acknowledgment %t", v.Name, v.NeedsAcknowledgment)}
	for _, flag := range v.Flags {
		name := v.Name + " " + flag.Name
		all = append(all, flagPromises(name, flag.Value, flag.Env)...)
		for _, choice := range flag.Choices {
			all = append(all, name+" accepts "+choice)
		}
	}
	return all
}

func flagPromises(name, value, variable string) []string {
	all := []string{name + " is a flag with no value"}
	if value != "" {
		all = []string{name + " is a flag with a value"}
	}
	if variable != "" {
		all = append(all, name+" reads $"+variable)
	}
	return all
}

// fieldCondition ends a list of fields such as "run_id, crashes; case_id and repeat on a fleet".
var fieldCondition = regexp.MustCompile(` (if|on) [^;]*`)

func fieldNames(fields string) []string {
	fields = fieldCondition.ReplaceAllString(fields, "")
	return strings.Fields(strings.NewReplacer(",", " ", ";", " ", " and ", " ").Replace(fields))
}

// helpFlag matches a line of help such as "   --slots N   execute N trials at once [$EVALCTL_SLOTS]".
var helpFlag = regexp.MustCompile(`(?m)^ +(--[a-z-]+)( [A-Z]+)?.*?(?:\[\$(\w+)\])?$`)

// workerPromises reads the worker's help, since capabilities describes only evalctl's flags.
func (p *project) workerPromises(v version) []string {
	p.t.Helper()
	help := p.start(v, "evalctl-worker", "--help")
	help.wait(0)
	var all []string
	for _, match := range helpFlag.FindAllStringSubmatch(help.stdout.String(), -1) {
		all = append(all, flagPromises("evalctl-worker "+match[1], match[2], match[3])...)
	}
	return all
}
