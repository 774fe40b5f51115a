package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// maxAttachment limits the size of a file, which the surface and the engine both hold in memory.
const maxAttachment = 16 << 20

// loadAttachment reads a file of the surface. A relative path starts at the
// working folder, and "~" is the home here.
func loadAttachment(path string) (*attachment, error) {
	if path == "" {
		return nil, errors.New("name a file, as in /attach notes.txt")
	}
	path = resolve(path, os.Getenv("HOME"), ".")
	f, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxAttachment+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxAttachment {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxAttachment>>20)
	}
	return &attachment{Name: filePath(filepath.Base(path)), Data: data}, nil
}

// store writes the file under the engine's home, and returns its path. The
// folder is named by the content, so two files of one name are both kept.
func (a *attachment) store(home string) (string, error) {
	name := string(a.Name)
	if !filepath.IsLocal(name) || name == "." || strings.Contains(name, "/") {
		return "", fmt.Errorf("%q is not the name of a file", name)
	}
	sum := sha256.Sum256(a.Data)
	path := filepath.Join(home, ".lane", "attachments", fmt.Sprintf("%x", sum[:6]), name)
	if err := replaceFile(path, a.Data); err != nil {
		return "", fmt.Errorf("keeping the attachment: %w", err)
	}
	return path, nil
}

// replaceFile writes a file atomically, so that another chat never reads half of it.
func replaceFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".part-")
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	err = errors.Join(err, f.Close())
	if err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return nil
}
