package event

import cloudevents "github.com/cloudevents/sdk-go/v2/event"

// Waking is the message that Merge acts on.
//
// Deprecated: use [Trigger].
type Waking = Trigger

// DecodeWaking reads a Pub/Sub event that carries a Trigger.
//
// Deprecated: use [DecodeTrigger].
func DecodeWaking(e *cloudevents.Event) (Trigger, error) { return DecodeTrigger(e) }
