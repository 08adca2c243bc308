//go:build wasip1

package main

import (
	"encoding/json"
	"slices"
	"unsafe"
)

type request struct {
	V     int    `json:"v"`
	Op    string `json:"op"`
	Group string `json:"group"`
	Tool  string `json:"tool"`
	Path  string `json:"path"`
	To    string `json:"to"`
	Dir   bool   `json:"dir"`
}

type answer struct {
	Verdict     string `json:"verdict"`
	Reason      string `json:"reason,omitempty"`
	Alternative string `json:"alternative,omitempty"`
}

// These keep the collector from freeing what sandboxfs is about to write or read.
var in, out []byte

//go:wasmexport buffer
func buffer(size uint32) unsafe.Pointer {
	in = slices.Grow(in[:0], int(size))[:size]
	return unsafe.Pointer(unsafe.SliceData(in))
}

// A panic refuses the operation, and its message is recorded.
//
//go:wasmexport judge
func judge(size uint32) uint64 {
	var r request
	err := json.Unmarshal(in[:size], &r)
	if err != nil {
		panic(err)
	}
	if out, err = json.Marshal(decide(r)); err != nil {
		panic(err)
	}
	return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(out))))<<32 | uint64(len(out))
}
