package warehouse

// Passing reports whether the same job could succeed under a new id.
//
// Deprecated: use [JobError.Transient].
func (e *JobError) Passing() bool { return e.Transient() }
