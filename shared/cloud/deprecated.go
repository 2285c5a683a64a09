package cloud

// Passing reports whether a retry could succeed.
//
// Deprecated: use [Transient].
func Passing(err error) bool { return Transient(err) }

// Lastingf formats an error that no retry can fix.
//
// Deprecated: use [Permanentf].
func Lastingf(format string, args ...any) error { return Permanentf(format, args...) }
