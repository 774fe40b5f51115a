package provision

import (
	"strings"
	"testing"
)

// The reported syntax must be in the file, comments must be ignored, and no line may hide a later line.
func FuzzBuildKitSyntax(f *testing.F) {
	f.Add("FROM --platform=$BUILDPLATFORM a\nRUN \\\n --mount=type=cache b\ncopy <<-'E' /c\n")
	f.Add("FROM a\nRUN echo $((1 << 2))")
	f.Fuzz(func(t *testing.T, text string) {
		if found := buildKitSyntax([]byte(text)); !strings.Contains(text, found) {
			t.Errorf("it names %q", found)
		}
		if found := buildKitSyntax([]byte("#" + strings.ReplaceAll(text, "\n", "\n#"))); found != "" {
			t.Errorf("it finds %q in a comment", found)
		}
		if buildKitSyntax([]byte(text+"\n\nCOPY --link a b\n")) == "" {
			t.Error("it misses a later --link")
		}
	})
}
