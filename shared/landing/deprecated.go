package landing

// Marker is the verdict on a name such as _SUCCESS.
//
// Deprecated: use [SystemFile]. Elsewhere, a marker is the record of a pending file.
const Marker = SystemFile
