//go:build !linux

package labtest

import "syscall"

func detached(bool) *syscall.SysProcAttr { panic("OwnDaemon runs only on Linux") }
