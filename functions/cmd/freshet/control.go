package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/freshet-data/freshet/shared/cloud"
	"github.com/freshet-data/freshet/shared/config"
)

// control reaches what only a sandbox has, whether it runs in this process or under `freshet dev`.
type control struct{ endpoints cloud.Endpoints }

const (
	attachPath   = "/_sandbox/attach"
	idlePath     = "/_sandbox/idle"
	announcePath = "/_sandbox/announce"
	// noEventHeader on an upload has the sandbox lose its event.
	noEventHeader = "X-Sandbox-No-Event"
)

// attachment is the sandbox's answer to a new session.
type attachment struct {
	Now time.Time `json:"now"`
	// Config is the absolute path of the configuration that the sandbox runs.
	Config string `json:"config"`
}

// connect has the sandbox read its configuration again, and returns clients that follow its clock.
func (c *control) connect(ctx context.Context, a *app, cfg *config.Config, now time.Time) (*cloud.Env, attachment, error) {
	query := url.Values{}
	if !now.IsZero() {
		query.Set("now", now.Format(time.RFC3339Nano))
	}
	var attached attachment
	answer, err := c.post(ctx, attachPath, query)
	if err == nil {
		err = json.Unmarshal(answer, &attached)
	}
	if err != nil {
		return nil, attached, err
	}
	ahead := time.Until(attached.Now)
	env, err := cloud.Connect(ctx, cfg, c.endpoints, a.logger(io.Discard))
	if err == nil {
		env.Now = func() time.Time { return time.Now().Add(ahead).Round(0) }
	}
	return env, attached, err
}

// idle waits until every event has been acknowledged.
func (c *control) idle(ctx context.Context) error {
	_, err := c.post(ctx, idlePath, nil)
	return err
}

// announce delivers an object's event once more.
func (c *control) announce(ctx context.Context, name string) error {
	_, err := c.post(ctx, announcePath, url.Values{"name": {name}})
	return err
}

func (c *control) post(ctx context.Context, path string, query url.Values) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoints.REST+path+"?"+query.Encode(), nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("reach the sandbox: %w", err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(strings.TrimSpace(string(answer)))
	}
	return answer, err
}
