// Package gatewaypb holds the messages between a gateway and a backend. It is internal to txdb.
package gatewaypb
