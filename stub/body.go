package stub

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const (
	maxRequest = 64 << 20
	// maxDrain bounds what is read, and discarded, of a body that is refused.
	maxDrain = 256 << 20
	// maxValues keeps a body such as [{},{},…] from decoding into gigabytes.
	maxValues = 1_000_000
)

var errTooLarge = &problem{
	status: http.StatusRequestEntityTooLarge, message: fmt.Sprintf("the request is larger than the limit of %d MiB", maxRequest>>20),
}

// readBody returns the request's body, decompressed.
func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	if r.ContentLength > maxRequest {
		return nil, errTooLarge
	}
	source, err := decompressed(w, r)
	if err != nil {
		return nil, err
	}
	// Limit the initial allocation, since a client can declare any length.
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), 1<<20)+bytes.MinRead))
	_, err = body.ReadFrom(source)
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, errTooLarge
	}
	if err != nil {
		return nil, fmt.Errorf("reading the body: %w", err)
	}
	if body.Len() > 2*maxValues && countValues(body.Bytes()) > maxValues {
		return nil, &problem{
			status: http.StatusRequestEntityTooLarge, message: fmt.Sprintf("the request holds more than %d JSON values", maxValues),
		}
	}
	return body.Bytes(), nil
}

// drain discards the rest of a refused body. Otherwise a client that writes the whole body before reading would see a
// connection reset and not the error. A client that sent Expect: 100-continue never has to send the body.
func drain(r *http.Request) {
	if r.ContentLength <= maxDrain && !asksFirst(r) {
		_, _ = io.CopyN(io.Discard, r.Body, maxDrain) // the refusal is the same however this ends
	}
}

func asksFirst(r *http.Request) bool {
	return strings.EqualFold(r.Header.Get("Expect"), "100-continue")
}

// decompressed returns a reader for the decompressed body. The size limit applies both before and after decompression.
func decompressed(w http.ResponseWriter, r *http.Request) (io.Reader, error) {
	raw := http.MaxBytesReader(w, r.Body, maxRequest)
	switch encoding := strings.ToLower(strings.Join(r.Header.Values("Content-Encoding"), ", ")); encoding {
	case "", "identity":
		return raw, nil
	case "gzip", "x-gzip":
		plain, err := gzip.NewReader(raw)
		if err != nil {
			return nil, fmt.Errorf("the body is not gzip, as Content-Encoding says it is: %w", err)
		}
		return http.MaxBytesReader(w, plain, maxRequest), nil
	default:
		w.Header().Set("Accept-Encoding", "gzip")
		return nil, &problem{
			status:  http.StatusUnsupportedMediaType,
			message: fmt.Sprintf("the body's Content-Encoding is %q; send gzip, or turn off the client's compression of requests", encoding),
		}
	}
}

// countValues estimates the number of values in a JSON document.
func countValues(doc []byte) int {
	n, inString := 0, false
	for i := 0; i < len(doc); i++ {
		switch c := doc[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case !inString && (c == ',' || c == '[' || c == '{'):
			n++
		}
	}
	return n
}
