package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"golang.org/x/crypto/ssh"
)

// These methods restore a machine in place. The agent must be process 1.
const (
	// Snapshot lists the disk. It comes before the first Setup, and the list outlives every Restart.
	Snapshot Method[SnapshotRequest, SnapshotReply] = "snapshot"
	// Restart ends every process, and replaces the agent with a new one. It replies only if it fails.
	Restart Method[None, None] = "restart"
	// RestoreMachine comes after a Restart. It undoes what it can of the changes since the Snapshot, and fails if any other is left.
	RestoreMachine Method[RestoreRequest, None] = "restore-machine"
)

// A SnapshotReply has TooLarge set, and there is no snapshot, if the image alone has more than MaxFiles entries.
type SnapshotReply struct{ TooLarge bool }

// A SnapshotRequest says what a snapshot may hold.
type SnapshotRequest struct {
	// Save lists the files whose content is kept, so that they can be written again.
	Save     []string
	MaxFiles int
}

// A RestoreRequest has NoKeeper set if the machine's network namespace has no keeper to end the connections in it.
type RestoreRequest struct{ NoKeeper bool }

// RestartMark separates two SSH connections on one stream. A restarted agent writes it, and ignores its
// input until the host has written it too. All else on the stream is encrypted, so it does not occur by chance.
const RestartMark = "\x00twomachine: the agent restarts\x00"

// SkipToMark reads up to the end of the next [RestartMark], and no further.
func SkipToMark(r io.ByteReader) error {
	for matched := 0; matched < len(RestartMark); {
		b, err := r.ReadByte()
		switch {
		case err != nil:
			return err
		case b == RestartMark[matched]:
			matched++
		case b == RestartMark[0]:
			matched = 1
		default:
			matched = 0
		}
	}
	return nil
}

// A Resumable is the host's end of the stream to an agent, which carries one SSH connection after another.
type Resumable struct {
	stream io.ReadWriteCloser
	// writing is held for each write, so that none of an old connection comes after the mark.
	writing sync.Mutex
	current *segment
}

// A segment is the part of a stream that one connection uses.
type segment struct {
	*Resumable
	// tail holds the last bytes read, since the mark may arrive in pieces.
	tail []byte
	// reading is held for each read. It guards tail and err.
	reading sync.Mutex
	// err is errRestarted once the mark has been read.
	err error

	mu sync.Mutex // guards restarting and closed
	// restarting is set once Close is to leave the stream open.
	restarting, closed bool
}

var errRestarted = errors.New("the agent has restarted")

// NewResumable takes over a stream.
func NewResumable(stream io.ReadWriteCloser) *Resumable { return &Resumable{stream: stream} }

// Open returns the stream for the first connection. Closing it closes the whole stream.
func (r *Resumable) Open() io.ReadWriteCloser {
	r.current = &segment{Resumable: r}
	return r.current
}

// Restart has the agent replace itself, which ends conn, and returns the stream for the next connection.
func (r *Resumable) Restart(ctx context.Context, conn ssh.Conn) (io.ReadWriteCloser, error) {
	old := r.current
	old.mu.Lock()
	old.restarting = true
	old.mu.Unlock()
	_, err := Restart.Call(ctx, conn, false)
	if _, answered := errors.AsType[*Error](err); answered || ctx.Err() != nil {
		return nil, err
	}
	return Await(ctx, func() (io.ReadWriteCloser, error) {
		// The connection may have given up at a packet that the restart cut short, before it came to the mark.
		_ = old.Close()
		if _, err := io.Copy(io.Discard, old); !errors.Is(err, errRestarted) {
			return nil, errors.Join(errors.New("the agent ended as it restarted"), err)
		}
		r.writing.Lock()
		defer r.writing.Unlock()
		_, err := io.WriteString(r.stream, RestartMark)
		return r.Open(), err
	})
}

// Read ends at the mark. The agent sends nothing after that until the host has answered.
func (s *segment) Read(p []byte) (int, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.stream.Read(p)
	s.tail = append(s.tail, p[max(0, n-len(RestartMark)):n]...)
	s.tail = s.tail[max(0, len(s.tail)-len(RestartMark)):]
	if s.err = err; bytes.Equal(s.tail, []byte(RestartMark)) {
		n, s.err = 0, errRestarted
	}
	return n, s.err
}

func (s *segment) Write(p []byte) (int, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.mu.Lock()
	closed := s.closed
	s.mu.Unlock()
	if closed {
		return 0, io.ErrClosedPipe
	}
	return s.stream.Write(p)
}

func (s *segment) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed = true; s.restarting {
		return nil
	}
	return s.stream.Close()
}
