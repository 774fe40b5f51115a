package main

import (
	"context"
	"fmt"
	"slices"
)

// maxSteps stops a model that calls tools without end.
const maxSteps = 50

// A conversation runs turns. It knows nothing of links, and keeps its history
// in the journal alone, so that several engines can take part in one.
type conversation struct {
	model   model
	tools   toolbox
	journal journal
	// attached holds the paths of the files that wait for a turn to complete.
	attached []string
}

// attach keeps a file for the next message.
func (c *conversation) attach(a *attachment, emit func(event)) error {
	path, err := a.store(c.tools.home)
	if err != nil {
		return err
	}
	if !slices.Contains(c.attached, path) {
		c.attached = append(c.attached, path)
	}
	emit(event{Stored: filePath(path)})
	return nil
}

// turn answers one message, telling emit of its progress. It sees the turns
// that had ended when it began, and joins them only if it completes.
func (c *conversation) turn(ctx context.Context, text string, emit func(event)) error {
	history, err := c.journal.read()
	if err != nil {
		return err
	}
	prompt := []message{{Role: "system", Content: "You are lane, a coding agent. Your tools work in " + c.tools.workspace + "."}}
	for _, path := range c.attached {
		text += fmt.Sprintf("\nAttached file: %q", path)
	}
	turn := []message{{Role: "user", Content: text}}
	for range maxSteps {
		reply, err := c.model.complete(ctx, slices.Concat(prompt, history, turn), func(piece string) { emit(event{Text: piece}) })
		if err != nil {
			return err
		}
		turn = append(turn, reply)
		if len(reply.ToolCalls) == 0 {
			err = c.journal.append(turn)
			if err == nil {
				c.attached = nil
			}
			return err
		}
		for _, call := range reply.ToolCalls {
			emit(event{Tool: &toolUse{Name: call.Function.Name, Arguments: call.Function.Arguments}})
			turn = append(turn, message{Role: "tool", ToolCallID: call.ID, Content: c.tools.run(ctx, call.Function)})
		}
	}
	return fmt.Errorf("the model was still calling tools after %d steps", maxSteps)
}
