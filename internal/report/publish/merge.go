package publish

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/twomachine/twomachine/internal/filetree"
	reportjson "github.com/twomachine/twomachine/internal/report/json"
	"github.com/twomachine/twomachine/internal/report/record"
	"github.com/twomachine/twomachine/topology"
)

// Merge writes one report of several, each named by its folder or its JSON. The
// caller closes the result. For bad input the error is a [topology.Problems],
// and nothing has been written.
func Merge(dir string, paths []string) (*record.Report, error) {
	parts, err := readParts(dir, paths)
	for _, p := range parts {
		defer p.Close()
	}
	if err == nil {
		err = record.CheckParts(parts)
	}
	if err == nil {
		err = Clear(dir)
	}
	if err != nil {
		return nil, err
	}
	var lost int
	merged := record.Merge(parts, func(part int, name string) string {
		rest, ours := strings.CutPrefix(name, record.FilesDir+"/")
		kept := path.Join(record.FilesDir, fmt.Sprint("part-", part+1), rest)
		if !ours || !filepath.IsLocal(rest) || copyWithin(filepath.Dir(parts[part].File), name, filepath.Join(dir, kept)) != nil {
			lost++
			return ""
		}
		return kept
	})
	if lost > 0 {
		merged.Warnings = append(merged.Warnings,
			fmt.Sprintf("%d of the logs and artifacts could not be copied; keep %s beside each report.json", lost, record.FilesDir))
	}
	if err := Write(dir, merged); err != nil {
		merged.Close()
		return nil, err
	}
	return merged, nil
}

func readParts(dir string, paths []string) (parts []record.Part, _ error) {
	problems, _ := errors.AsType[topology.Problems](Check(dir))
	target, _ := os.Stat(dir)
	var seen []os.FileInfo
	for _, name := range paths {
		file := reportjson.Locate(name)
		r, err := reportjson.Read(file)
		if found, bad := errors.AsType[topology.Problems](err); bad {
			problems = append(problems, found...)
			continue
		} else if err != nil {
			return parts, err
		}
		parts = append(parts, record.Part{Report: r, File: file})
		if folder, _ := os.Stat(filepath.Dir(file)); os.SameFile(folder, target) {
			problems = append(problems, topology.Problem{
				Pos: topology.Pos{File: file}, Message: "the merged report would replace this part", Fix: "give --report another folder",
			})
		}
		info, _ := os.Stat(file)
		for _, other := range seen {
			if os.SameFile(info, other) {
				problems = append(problems, topology.Problem{Pos: topology.Pos{File: file}, Message: "it is named twice", Fix: "name each report once"})
			}
		}
		seen = append(seen, info)
	}
	return parts, problems.Err()
}

// copyWithin copies a file or tree that no link has taken out of root.
func copyWithin(root, name, dest string) error {
	within, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer within.Close()
	if _, err := within.Stat(filepath.FromSlash(name)); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(dest), 0o755); err != nil {
		return err
	}
	packed, w := io.Pipe()
	defer packed.Close()
	go func() { w.CloseWithError(filetree.Pack(w, filepath.Join(root, name))) }()
	return filetree.Unpack(packed, dest, nil)
}
