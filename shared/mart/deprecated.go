package mart

// Occasion is why a builder runs.
//
// Deprecated: use [Trigger].
type Occasion = Trigger

// Standing is the status of one mart.
//
// Deprecated: use [MartStatus].
type Standing = MartStatus
