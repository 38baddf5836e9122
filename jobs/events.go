package jobs

import "evalctl/jobs/internal/event"

// Event describes one kind of line in a worker's or a run's log.
type Event struct {
	Name    string `json:"event"`
	Level   string `json:"level"`
	Message string `json:"message"`
	Fields  string `json:"fields"` // beyond time, level, message, event and worker
}

// Events lists every event.
func Events() []Event {
	var events []Event
	for _, k := range event.Registry() {
		events = append(events, Event{string(k.Name), k.Level.String(), k.Message, k.Fields})
	}
	return events
}
