package cloud

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"cloud.google.com/go/storage"
	"google.golang.org/api/googleapi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/freshet-data/freshet/shared/finding"
)

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Permanentf formats a fault that no retry can fix.
func Permanentf(format string, args ...any) error { return permanentError{fmt.Errorf(format, args...)} }

// Transient reports whether a retry could succeed. An unknown fault counts as transient, because
// asking again costs less than giving up. Of joined faults, one that is transient is enough.
func Transient(err error) bool {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return slices.ContainsFunc(joined.Unwrap(), Transient)
	}
	_, permanent := errors.AsType[permanentError](err)
	_, hasRemedy := errors.AsType[finding.Error](err)
	if err == nil || permanent || hasRemedy || errors.Is(err, storage.ErrBucketNotExist) {
		return false
	}
	if api, ok := errors.AsType[*googleapi.Error](err); ok {
		return api.Code >= 500 || RateLimited(err) ||
			slices.Contains([]int{http.StatusRequestTimeout, http.StatusConflict, http.StatusPreconditionFailed}, api.Code)
	}
	return !slices.Contains([]codes.Code{codes.NotFound, codes.PermissionDenied, codes.InvalidArgument, codes.FailedPrecondition}, status.Code(err))
}

// RateLimited reports whether a service asked for a slower pace.
func RateLimited(err error) bool {
	api, ok := errors.AsType[*googleapi.Error](err)
	return ok && (api.Code == http.StatusTooManyRequests ||
		slices.ContainsFunc(api.Errors, func(item googleapi.ErrorItem) bool { return item.Reason == "rateLimitExceeded" }))
}

// StatusCode is the HTTP status that a service answered with, or zero.
func StatusCode(err error) int {
	if api, ok := errors.AsType[*googleapi.Error](err); ok {
		return api.Code
	}
	return 0
}
