// Package fault holds errors in the shape that BigQuery reports them.
package fault

import (
	"fmt"
	"net/http"
)

// Reason is one of the reasons in Google's table of error messages.
type Reason string

// The reasons that the sandbox reports.
const (
	Backend           Reason = "backendError"
	BytesBilledLimit  Reason = "bytesBilledLimitExceeded"
	ConditionNotMet   Reason = "conditionNotMet"
	Duplicate         Reason = "duplicate"
	Internal          Reason = "internalError"
	Invalid           Reason = "invalid"
	InvalidQuery      Reason = "invalidQuery"
	NotFound          Reason = "notFound"
	QuotaExceeded     Reason = "quotaExceeded"
	RateLimitExceeded Reason = "rateLimitExceeded"
	ResourceInUse     Reason = "resourceInUse"
	ResourcesExceeded Reason = "resourcesExceeded"
	Stopped           Reason = "stopped"
)

// Error is a refused call or a failed job.
type Error struct {
	Reason  Reason
	Message string
	// Unsupported marks what BigQuery may accept but the sandbox cannot do exactly.
	Unsupported bool
}

func (e *Error) Error() string { return e.Message }

// Errorf formats an error with this reason.
func (r Reason) Errorf(format string, args ...any) error {
	return &Error{Reason: r, Message: fmt.Sprintf(format, args...)}
}

// Unsupported reports a feature that the sandbox lacks.
func Unsupported(format string, args ...any) error {
	return &Error{Reason: Invalid, Message: "not supported in the sandbox: " + fmt.Sprintf(format, args...), Unsupported: true}
}

// Status is the HTTP status that goes with the reason.
func (r Reason) Status() int {
	switch r {
	case NotFound:
		return http.StatusNotFound
	case Duplicate:
		return http.StatusConflict
	case ConditionNotMet:
		return http.StatusPreconditionFailed
	case QuotaExceeded, RateLimitExceeded, "accessDenied":
		return http.StatusForbidden
	case Backend:
		return http.StatusServiceUnavailable
	case Internal:
		return http.StatusInternalServerError
	}
	return http.StatusBadRequest
}
