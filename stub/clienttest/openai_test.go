package clienttest

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"

	"github.com/twomachine/twomachine/stub"
)

func newOpenAI(s settings) openai.Client {
	return openai.NewClient(option.WithBaseURL(s.url+"/v1"), option.WithAPIKey(s.key), option.WithMaxRetries(s.retries))
}

type chatClient struct {
	settings
	sdk    openai.Client
	params openai.ChatCompletionNewParams
}

func newChat(s settings) client {
	c := &chatClient{settings: s, sdk: newOpenAI(s), params: openai.ChatCompletionNewParams{Model: stub.ModelID}}
	for _, t := range tools {
		c.params.Tools = append(c.params.Tools,
			openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: t.name, Parameters: t.schema()}))
	}
	return c
}

func (c *chatClient) say(text string) {
	c.params.Messages = append(c.params.Messages, openai.UserMessage(text))
}

func (c *chatClient) addResults(calls []call) {
	for _, call := range calls {
		c.params.Messages = append(c.params.Messages, openai.ToolMessage(call.result(), call.id))
	}
}

func (c *chatClient) next(ctx context.Context) (reply, error) {
	res, err := c.complete(ctx)
	if err != nil {
		return reply{}, err
	}
	choice := res.Choices[0]
	c.params.Messages = append(c.params.Messages, choice.Message.ToParam())
	got := reply{text: choice.Message.Content, inputTokens: res.Usage.PromptTokens, outputTokens: res.Usage.CompletionTokens}
	for _, tc := range choice.Message.ToolCalls {
		got.calls = append(got.calls, call{tc.ID, tc.Function.Name, tc.Function.Arguments})
	}
	if (choice.FinishReason == "tool_calls") != (len(got.calls) > 0) {
		return got, fmt.Errorf("%d calls finish with %q", len(got.calls), choice.FinishReason)
	}
	return got, nil
}

func (c *chatClient) complete(ctx context.Context) (*openai.ChatCompletion, error) {
	if !c.stream {
		return c.sdk.Chat.Completions.New(ctx, c.params)
	}
	stream := c.sdk.Chat.Completions.NewStreaming(ctx, c.params)
	defer stream.Close()
	var sum openai.ChatCompletionAccumulator
	for stream.Next() {
		if !sum.AddChunk(stream.Current()) {
			return nil, errors.New("a chunk does not belong to the stream")
		}
		c.sawText(stream.Current().Choices[0].Delta.Content)
	}
	return &sum.ChatCompletion, stream.Err()
}

type responsesClient struct {
	settings
	sdk    openai.Client
	params responses.ResponseNewParams
	// stored clients name the previous response in place of sending the history.
	stored bool
}

func newResponses(s settings, stored bool) client {
	c := &responsesClient{settings: s, sdk: newOpenAI(s), stored: stored}
	c.params.Model, c.params.Store = stub.ModelID, openai.Bool(stored)
	for _, t := range tools {
		c.params.Tools = append(c.params.Tools, responses.ToolParamOfFunction(t.name, t.schema(), true))
	}
	return c
}

func (c *responsesClient) add(item responses.ResponseInputItemUnionParam) {
	c.params.Input.OfInputItemList = append(c.params.Input.OfInputItemList, item)
}

func (c *responsesClient) say(text string) {
	c.add(responses.ResponseInputItemParamOfMessage(text, responses.EasyInputMessageRoleUser))
}

func (c *responsesClient) addResults(calls []call) {
	for _, call := range calls {
		item := responses.ResponseInputItemParamOfFunctionCallOutput(call.result())
		item.OfFunctionCallOutput.CallID = openai.String(call.id)
		c.add(item)
	}
}

func (c *responsesClient) next(ctx context.Context) (reply, error) {
	res, err := c.respond(ctx)
	if err != nil {
		return reply{}, err
	}
	got := reply{text: res.OutputText(), inputTokens: res.Usage.InputTokens, outputTokens: res.Usage.OutputTokens}
	for _, item := range res.Output {
		switch item := item.AsAny().(type) {
		case responses.ResponseOutputMessage:
			c.add(responses.ResponseInputItemUnionParam{OfOutputMessage: new(item.ToParam())})
		case responses.ResponseFunctionToolCall:
			c.add(responses.ResponseInputItemUnionParam{OfFunctionCall: new(item.ToParam())})
			got.calls = append(got.calls, call{item.CallID, item.Name, item.Arguments})
		}
	}
	if c.stored {
		c.params.PreviousResponseID, c.params.Input.OfInputItemList = openai.String(res.ID), nil
	}
	return got, nil
}

func (c *responsesClient) respond(ctx context.Context) (*responses.Response, error) {
	if !c.stream {
		return c.sdk.Responses.New(ctx, c.params)
	}
	stream := c.sdk.Responses.NewStreaming(ctx, c.params)
	defer stream.Close()
	var res responses.Response
	text := ""
	for stream.Next() {
		switch event := stream.Current().AsAny().(type) {
		case responses.ResponseTextDeltaEvent:
			text += event.Delta
			c.sawText(event.Delta)
		case responses.ResponseCompletedEvent:
			res = event.Response
		case nil:
			return nil, fmt.Errorf("the SDK does not know the event %s", stream.Current().Type)
		}
	}
	if stream.Err() == nil && (res.Status != responses.ResponseStatusCompleted || text != res.OutputText()) {
		return nil, fmt.Errorf("a stream of %q ends in %s", text, res.RawJSON())
	}
	return &res, stream.Err()
}

func TestOpenAIsOtherEndpoints(t *testing.T) {
	r := serve(t)
	sdk := newOpenAI(r.settings)
	models, err := sdk.Models.List(t.Context())
	must(t, err)
	model, err := sdk.Models.Get(t.Context(), models.Data[0].ID)
	must(t, err)
	count, err := sdk.Responses.InputTokens.Count(t.Context(), responses.InputTokenCountParams{
		Input: responses.InputTokenCountParamsInputUnion{OfString: openai.String("PROBE-ECHO")},
	})
	must(t, err)
	compacted, err := sdk.Responses.Compact(t.Context(), responses.ResponseCompactParams{
		Model: stub.ModelID, Input: responses.ResponseCompactParamsInputUnion{OfString: openai.String("PROBE-ECHO")},
	})
	must(t, err)
	if model.ID != stub.ModelID || count.InputTokens != 3 || len(compacted.Output) != 2 ||
		compacted.Output[1].AsCompaction().EncryptedContent == "" {
		t.Errorf("got %s, %s and %s", model.RawJSON(), count.RawJSON(), compacted.RawJSON())
	}
	if got := r.Counts(); got != (stub.Counts{Side: 2}) {
		t.Errorf("counts are %+v, want two side requests", got)
	}
}

func TestACustomTool(t *testing.T) {
	sdk := newOpenAI(serve(t).settings)
	res, err := sdk.Responses.New(t.Context(), responses.ResponseNewParams{
		Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("PROBE-PWD")},
		Tools: []responses.ToolUnionParam{responses.ToolParamOfCustom("shell")},
	})
	must(t, err)
	if got := res.Output[0].AsCustomToolCall(); got.Name != "shell" || got.Input != "pwd" || got.CallID == "" {
		t.Errorf("got %s, want a call of shell with pwd", got.RawJSON())
	}
}
