package types

var dateCodec, timeCodec, plainTimestampCodec, zonedTimestampCodec, intervalCodec, jsonCodec, jsonbCodec = pseudoCodec, pseudoCodec, pseudoCodec, pseudoCodec, pseudoCodec, pseudoCodec, pseudoCodec

func appendJSONBKey(buf []byte, s string) []byte                  { return appendBytesKey(buf, s) }
func parseInterval(s *Style, text string, _ int32) (Value, error) { return Interval.Parse(s, text) }
