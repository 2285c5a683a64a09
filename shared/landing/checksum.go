package landing

import "context"

// HasChecksum reports whether CRC32C is known. Listings leave it out for objects under a customer-managed key.
func (o Object) HasChecksum() bool { return o.CRC32C != 0 || o.Size == 0 }

// WithChecksum fills in a checksum that a listing left out, from the object's own metadata.
// A generation that has gone stays as it is.
func (b Bucket) WithChecksum(ctx context.Context, listed Object) (Object, error) {
	if listed.HasChecksum() {
		return listed, nil
	}
	stored, _, err := b.Stat(ctx, listed.Name, listed.Generation)
	listed.CRC32C = stored.CRC32C
	return listed, err
}
