package types

var jsonCodec, jsonbCodec = pseudoCodec, pseudoCodec

func appendJSONBKey(buf []byte, s string) []byte { return appendBytesKey(buf, s) }
