package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"evalctl/artifacts"
	"evalctl/artifacts/diag"
	"evalctl/cmd/internal/cmdline"
	"evalctl/cmd/internal/render"
	"evalctl/jobs"
	"evalctl/jobs/fleet"
)

type doctorOptions struct {
	jobs.DoctorOptions
	fleet fleet.Options
}

type doctorData struct {
	// Healthy is false if any check warns or fails.
	Healthy bool             `json:"healthy"`
	Checks  []jobs.Diagnosis `json:"checks"`
}

func doctorVerb() *verb {
	var o doctorOptions
	return &verb{
		name:    "doctor",
		summary: "examine the state directory or the fleet, and say what to do about each fault",
		about: "The components are permissions, disk, filesystem, workers and dead-jobs; with a fleet they are\n" +
			"fleet, workers and dead-jobs. Findings are data: the exit status is 0 if it could look.",
		examples: []string{"evalctl doctor", "evalctl doctor --component workers --json"},
		flags: append([]cli.Flag{
			cmdline.String(&o.Component, "component", "examine only the component `NAME`"),
			cmdline.Bool(&o.Fast, "fast", "leave out the test of locks, which writes to the state directory"),
			cmdline.WorkDir(&o.WorkDir),
		}, cmdline.Fleet(&o.fleet)...),
		data: []any{doctorData{}},
		run:  o.run,
	}
}

func (o *doctorOptions) run(c *call) error {
	checks, err := o.examine(c)
	if err != nil {
		return err
	}
	data := doctorData{!slices.ContainsFunc(checks, func(d jobs.Diagnosis) bool { return d.Health != jobs.HealthOK }), checks}
	return c.reply(data, func(w io.Writer) error {
		colours := map[jobs.Health]artifacts.Status{jobs.HealthOK: artifacts.Pass, jobs.HealthWarning: artifacts.Error, jobs.HealthFailing: artifacts.Fail}
		for _, d := range checks {
			fmt.Fprintf(w, "%s  %-11s  %s\n", c.style(os.Stdout).Paint(colours[d.Health], fmt.Sprintf("%-7s", d.Health)), d.Component, render.Clean(d.Message))
			if d.Remedy != "" {
				fmt.Fprintf(w, "%22sremedy: %s\n", "", render.Clean(d.Remedy))
			}
		}
		return nil
	})
}

func (o *doctorOptions) examine(c *call) ([]jobs.Diagnosis, error) {
	if o.fleet.URL == "" {
		if err := cmdline.WithoutFleet(c.given); err != nil {
			return nil, err
		}
		return c.store.Doctor(o.DoctorOptions)
	}
	if known := []string{"fleet", "workers", "dead-jobs"}; o.Component != "" && !slices.Contains(known, o.Component) {
		return nil, diag.UnknownComponent.Errorf("a fleet has no component %q", o.Component).Among(o.Component, known)
	}
	f, err := fleet.Connect(context.Background(), o.fleet)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return slices.DeleteFunc(f.Doctor(context.Background()), func(d jobs.Diagnosis) bool {
		return o.Component != "" && d.Component != o.Component
	}), nil
}
