package events

import "context"

type listenerKey struct{}

// Listen has a run under the returned context send its events to sinks too. It
// is how the command hears them while they stay out of the public API.
func Listen(ctx context.Context, sinks ...Sink) context.Context {
	return context.WithValue(ctx, listenerKey{}, Tee(append(sinks, Listener(ctx))...))
}

// Listener returns the sink for those that listen under ctx, who may be none.
func Listener(ctx context.Context) Sink {
	if sink, found := ctx.Value(listenerKey{}).(Sink); found {
		return sink
	}
	return Tee()
}

// Tee sends each event to each of the sinks, in turn.
func Tee(sinks ...Sink) Sink {
	return func(e Event) {
		for _, sink := range sinks {
			sink(e)
		}
	}
}
