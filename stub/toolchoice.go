package stub

import (
	"cmp"
	"encoding/json"
)

// A toolChoice is the part of a request's tool_choice that restricts which tools may be called.
type toolChoice struct {
	// only, unless it is nil, names the tools and namespaces that may be called.
	only map[string]bool
}

// An allowedTool is named in one way by Responses, and in another by Chat Completions.
type allowedTool struct {
	Type     string `json:"type"`
	Name     string `json:"name"`
	Function struct {
		Name string `json:"name"`
	} `json:"function"`
}

func (c *toolChoice) UnmarshalJSON(data []byte) error {
	var choice struct {
		Type  string        `json:"type"`
		Tools []allowedTool `json:"tools"`
		Chat  struct {
			Tools []allowedTool `json:"tools"`
		} `json:"allowed_tools"`
	}
	if data[0] == '{' {
		if err := json.Unmarshal(data, &choice); err != nil {
			return err
		}
	}
	if string(data) == `"none"` || choice.Type == "none" || choice.Type == "allowed_tools" {
		c.only = map[string]bool{}
	}
	if choice.Type == "allowed_tools" {
		for _, t := range append(choice.Tools, choice.Chat.Tools...) {
			if name := cmp.Or(t.Function.Name, t.Name, t.Type); name != "" {
				c.only[name] = true
			}
		}
	}
	return nil
}
