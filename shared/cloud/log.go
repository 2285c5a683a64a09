package cloud

import (
	"io"
	"log/slog"
)

// NewLogger writes one JSON object per line, with the keys that Cloud Logging reads.
func NewLogger(w io.Writer) *slog.Logger {
	return slog.New(slog.NewJSONHandler(w, &slog.HandlerOptions{ReplaceAttr: func(groups []string, attr slog.Attr) slog.Attr {
		switch {
		case len(groups) > 0:
		case attr.Key == slog.MessageKey:
			attr.Key = "message"
		case attr.Key == slog.LevelKey && attr.Value.String() == slog.LevelWarn.String():
			return slog.String("severity", "WARNING")
		case attr.Key == slog.LevelKey:
			attr.Key = "severity"
		}
		return attr
	}}))
}
