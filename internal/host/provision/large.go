package provision

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
)

// NoteLargeImage records in the host's cache that an image has more files than limit, so that no later run has to count them.
func NoteLargeImage(ctx context.Context, id string, limit int) {
	_ = inCache(ctx, largeEntry(id, limit), func(string) error { return nil }) // without it, they are counted again
}

// IsLargeImage reports whether [NoteLargeImage] has been called with these arguments.
func IsLargeImage(id string, limit int) bool {
	cache, err := CacheDir()
	if err == nil {
		_, err = os.Stat(filepath.Join(cache, largeEntry(id, limit)))
	}
	return err == nil
}

func largeEntry(id string, limit int) string { return "large-" + digest(id, strconv.Itoa(limit)) }
