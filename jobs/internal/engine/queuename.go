package engine

import (
	"evalctl/artifacts/diag"
	"evalctl/jobs/internal/spec"
)

// DefaultQueue is the queue of a job or a worker that names none.
const DefaultQueue = "default"

const maxQueueName = 64

// CheckQueueName refuses a queue name that is not plain.
func CheckQueueName(name string) error {
	if err := spec.CheckName("queue", name); err != nil {
		return err
	}
	if len(name) > maxQueueName {
		return diag.Usage.Errorf("queue name %q is over the limit of %d bytes", name, maxQueueName).
			Hintf("choose a shorter one")
	}
	return nil
}
