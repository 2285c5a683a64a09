package event

import cloudevents "github.com/cloudevents/sdk-go/v2/event"

// Waking is [Trigger]. It is defined under this name because
// other packages' released signatures have it, and apidiff does not follow an alias into those.
//
// Deprecated: use [Trigger].
type Waking struct {
	Source string `json:"source,omitempty"`
	// Sweep asks Merge to look in the bucket for files that no event announced.
	Sweep bool `json:"sweep,omitempty"`
	// Describe asks Merge only to record the configuration that it runs with.
	Describe bool `json:"describe,omitempty"`
}

// DecodeWaking reads a Pub/Sub event that carries a Trigger.
//
// Deprecated: use [DecodeTrigger].
func DecodeWaking(e *cloudevents.Event) (Trigger, error) { return DecodeTrigger(e) }
