package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// A model is reached through OpenRouter's chat completions.
type model struct {
	baseURL, key, name string
}

type message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []toolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	ID       string       `json:"id"`
	Type     string       `json:"type"`
	Function functionCall `json:"function"`
}

type functionCall struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"` // a JSON object
}

type completionRequest struct {
	Model    string     `json:"model"`
	Stream   bool       `json:"stream"`
	Messages []message  `json:"messages"`
	Tools    []toolSpec `json:"tools"`
}

// A chunk is one event of a streamed reply, or the body of a refusal.
type chunk struct {
	Choices []struct {
		Delta delta `json:"delta"`
	} `json:"choices"`
	Error *struct {
		Message string `json:"message"`
	} `json:"error"`
}

type delta struct {
	Content   string `json:"content"`
	ToolCalls []struct {
		Index int `json:"index"`
		toolCall
	} `json:"tool_calls"`
}

// complete returns the model's next message, and passes its text to show as it
// arrives.
func (m model) complete(ctx context.Context, messages []message, show func(string)) (message, error) {
	body, err := json.Marshal(completionRequest{Model: m.name, Stream: true, Messages: messages, Tools: toolSpecs})
	if err != nil {
		return message{}, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(m.baseURL, "/")+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return message{}, fmt.Errorf("OPENROUTER_BASE_URL: %w", err)
	}
	req.Header.Set("Authorization", "Bearer "+m.key)
	req.Header.Set("Content-Type", "application/json")
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return message{}, fmt.Errorf("calling the model: %w", err)
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return message{}, m.refusal(res)
	}
	return readReply(res.Body, show)
}

// refusal turns an HTTP error into an error for the surface. It removes the key, in case the provider quotes it.
func (m model) refusal(res *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(res.Body, 4<<10)) // the status is enough, if this fails
	reason := string(bytes.TrimSpace(body))
	if c := (chunk{}); json.Unmarshal(body, &c) == nil && c.Error != nil {
		reason = c.Error.Message
	}
	return fmt.Errorf("the model answered %s: %s", res.Status, strings.ReplaceAll(reason, m.key, "[key]"))
}

func readReply(stream io.Reader, show func(string)) (message, error) {
	reply := message{Role: "assistant"}
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, 64<<20)
	for lines.Scan() {
		data, isData := strings.CutPrefix(lines.Text(), "data:")
		if !isData {
			continue
		}
		if strings.TrimSpace(data) == "[DONE]" {
			return reply, nil
		}
		var c chunk
		if err := json.Unmarshal([]byte(data), &c); err != nil {
			return message{}, fmt.Errorf("reading the model's reply: %w", err)
		}
		if c.Error != nil {
			return message{}, errors.New("the model failed: " + c.Error.Message)
		}
		if len(c.Choices) == 0 {
			continue
		}
		d := c.Choices[0].Delta
		if err := reply.extend(d); err != nil {
			return message{}, err
		}
		if d.Content != "" {
			show(d.Content)
		}
	}
	return message{}, fmt.Errorf("the model's reply was cut short: %w", cmp.Or(lines.Err(), io.ErrUnexpectedEOF))
}

func (m *message) extend(d delta) error {
	m.Content += d.Content
	for _, piece := range d.ToolCalls {
		if piece.Index < 0 || piece.Index > len(m.ToolCalls) {
			return fmt.Errorf("the model sent tool call %d out of order", piece.Index)
		}
		if piece.Index == len(m.ToolCalls) {
			m.ToolCalls = append(m.ToolCalls, toolCall{Type: "function"})
		}
		call := &m.ToolCalls[piece.Index]
		call.ID = cmp.Or(call.ID, piece.ID)
		call.Function.Name = cmp.Or(call.Function.Name, piece.Function.Name)
		call.Function.Arguments += piece.Function.Arguments
	}
	return nil
}
