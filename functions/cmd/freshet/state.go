//go:build cgo

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/googleapis/gax-go/v2"

	"github.com/freshet-data/freshet/shared/config"
)

// stateFolder is .freshet/, held by this process alone.
type stateFolder struct {
	path string
	lock *flock.Flock
}

func (s *stateFolder) file(name string) string { return filepath.Join(s.path, name) }

// devFile holds the endpoints of a running `freshet dev`.
const devFile = "dev.json"

// claimState locks the sandbox's folder, waiting for any other command. If `freshet dev` holds it,
// it returns the way to that instead.
func (a *app) claimState(ctx context.Context, cfg *config.Config) (*stateFolder, *control, error) {
	s := &stateFolder{path: cfg.Beside(".freshet")}
	if err := os.MkdirAll(s.path, 0o700); err != nil {
		return nil, nil, fmt.Errorf("create the sandbox's folder: %w", err)
	}
	s.lock = flock.New(s.file("lock"))
	for attempt := 0; ; attempt++ {
		locked, err := s.lock.TryLock()
		if err != nil {
			return nil, nil, fmt.Errorf("lock %s: %w", s.path, err)
		}
		if locked {
			if err := s.prepare(); err != nil {
				return nil, nil, errors.Join(err, s.release())
			}
			return s, nil, nil
		}
		running := new(control)
		if data, err := os.ReadFile(s.file(devFile)); err == nil && json.Unmarshal(data, &running.endpoints) == nil {
			return nil, running, nil
		}
		if attempt == 40 {
			a.notef("waiting for another freshet command to finish with %s", s.path)
		}
		if err := gax.Sleep(ctx, 50*time.Millisecond); err != nil {
			return nil, nil, err
		}
	}
}

func (s *stateFolder) prepare() error {
	_ = os.Remove(s.file(devFile)) // It is left only by a `freshet dev` that was killed.
	version, err := os.ReadFile(s.file("version"))
	text := strings.TrimSpace(string(version))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch found, err := strconv.Atoi(cmp.Or(text, "0")); {
	case err != nil || found > stateVersion:
		return fmt.Errorf("%s has format version %s, and this release reads up to %d; upgrade Freshet, or delete the folder", s.path, text, stateVersion)
	case found == stateVersion:
		return nil
	}
	// An earlier version is read as it is. Only its log goes, as that could quote rows.
	return errors.Join(os.RemoveAll(s.file(logFile)), os.WriteFile(s.file(".gitignore"), []byte("*\n"), 0o600),
		os.WriteFile(s.file("version"), fmt.Appendln(nil, stateVersion), 0o600))
}

const logFile = "functions.log"

// maxLogBytes is the size past which the functions' log starts afresh.
const maxLogBytes = 16 << 20

func (s *stateFolder) openLog() (*os.File, error) {
	path, flags := s.file(logFile), os.O_CREATE|os.O_WRONLY|os.O_APPEND
	if info, err := os.Stat(path); err == nil && info.Size() > maxLogBytes {
		flags |= os.O_TRUNC
	}
	return os.OpenFile(path, flags, 0o600)
}

func (s *stateFolder) release() error {
	_ = os.Remove(s.file(devFile)) // Only `freshet dev` writes it.
	return s.lock.Unlock()
}
