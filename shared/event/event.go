// Package event decodes the CloudEvents that Eventarc delivers, and publishes Merge's trigger messages and commits.
package event

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	cloudevents "github.com/cloudevents/sdk-go/v2/event"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/landing"
)

// The event types that trigger Ingest and Merge.
const (
	FinalizedType = "google.cloud.storage.object.v1.finalized"
	PublishedType = "google.cloud.pubsub.topic.v1.messagePublished"
)

// Finalized says that an object was written.
type Finalized struct {
	Bucket string
	// Object has no generation when a hand-written event gives none.
	Object landing.Object
}

// DecodeFinalized reads a Cloud Storage event, whose 64-bit fields may be strings or numbers.
func DecodeFinalized(e *cloudevents.Event) (Finalized, error) {
	var data struct {
		Bucket, Name     string
		Generation, Size json.Number
		TimeCreated      time.Time
		CRC32C           string
	}
	if err := decode(e, FinalizedType, &data); err != nil {
		return Finalized{}, err
	}
	if data.Bucket == "" || data.Name == "" {
		return Finalized{}, errors.New("its data names no bucket or no object")
	}
	object := landing.Object{Name: data.Name, Uploaded: data.TimeCreated.UTC()}
	object.Size, _ = data.Size.Int64() // Only the generation is trusted; the rest is looked up again.
	if sum, err := base64.StdEncoding.DecodeString(data.CRC32C); err == nil && len(sum) == 4 {
		object.CRC32C = binary.BigEndian.Uint32(sum)
	}
	var err error
	object.Generation, err = data.Generation.Int64()
	if data.Generation != "" && (err != nil || object.Generation < 0) {
		return Finalized{}, fmt.Errorf("its generation %s is not a positive 64-bit integer", data.Generation)
	}
	return Finalized{data.Bucket, object}, nil
}

// DecodePublished returns the payload of a Pub/Sub event.
func DecodePublished(e *cloudevents.Event) ([]byte, error) {
	var data struct{ Message *struct{ Data []byte } }
	if err := decode(e, PublishedType, &data); err != nil {
		return nil, err
	}
	if data.Message == nil {
		return nil, errors.New("its data holds no message")
	}
	return data.Message.Data, nil
}

func decode[T any](e *cloudevents.Event, eventType string, data *T) error {
	if e.Type() != eventType {
		return fmt.Errorf("its type is %q, and this function takes %s", e.Type(), eventType)
	}
	if err := json.Unmarshal(e.Data(), data); err != nil {
		return fmt.Errorf("its data is not the JSON of a %s event: %w", eventType, err)
	}
	return nil
}

// Trigger is the message that Merge acts on. Without a source it stands for all of them.
type Trigger struct {
	Source string `json:"source,omitempty"`
	// Sweep asks Merge to look in the bucket for files that no event announced.
	Sweep bool `json:"sweep,omitempty"`
	// Describe asks Merge only to record the configuration that it runs with.
	Describe bool `json:"describe,omitempty"`
}

// DecodeTrigger reads a Pub/Sub event that carries a Trigger.
func DecodeTrigger(e *cloudevents.Event) (Trigger, error) {
	var trigger Trigger
	payload, err := DecodePublished(e)
	if err == nil && len(payload) > 0 && json.Unmarshal(payload, &trigger) != nil {
		err = errors.New(`its message is neither {"source":NAME} nor {"sweep":true}`)
	}
	return trigger, err
}

// Publish wakes Merge.
func (t Trigger) Publish(ctx context.Context, env *cloud.Env) error {
	payload, err := json.Marshal(t)
	if err == nil {
		_, err = env.PubSub.Publish(ctx, &pubsubpb.PublishRequest{
			Topic: env.Config.WakeTopicName(), Messages: []*pubsubpb.PubsubMessage{{Data: payload}},
		})
	}
	if err != nil {
		return fmt.Errorf("wake Merge through %s: %w", env.Config.WakeTopicName(), err)
	}
	return nil
}
