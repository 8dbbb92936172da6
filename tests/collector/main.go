// The OpenTelemetry Collector's OTLP receiver, with its default limits, and nothing behind it.
//
//	collector serve ADDRESS    prints "ready", then each request as a line of OTLP's JSON
//	collector schema           prints the descriptors of profiles.proto, for protoc
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/xconsumer"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/xreceiver"
	metrics "go.opentelemetry.io/otel/metric/noop"
	traces "go.opentelemetry.io/otel/trace/noop"
	profiles "go.opentelemetry.io/proto/slim/otlp/profiles/v1development"
	"go.uber.org/zap"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

type host struct{}

func (host) GetExtensions() map[component.ID]component.Component { return nil }

// Serves until standard input ends.
func serve(address string) {
	var output sync.Mutex
	printer := must(xconsumer.NewProfiles(func(_ context.Context, data pprofile.Profiles) error {
		output.Lock()
		defer output.Unlock()
		_, err := fmt.Printf("%s\n", must((&pprofile.JSONMarshaler{}).MarshalProfiles(data)))
		return err
	}))

	factory := otlpreceiver.NewFactory().(xreceiver.Factory)
	config := factory.CreateDefaultConfig()
	options := map[string]any{"protocols::http::endpoint": address}
	check(confmap.NewFromStringMap(options).Unmarshal(config))
	settings := receiver.Settings{
		ID: component.NewID(factory.Type()),
		TelemetrySettings: component.TelemetrySettings{
			Logger:         zap.NewNop(),
			MeterProvider:  metrics.NewMeterProvider(),
			TracerProvider: traces.NewTracerProvider(),
		},
	}

	ctx := context.Background()
	server := must(factory.CreateProfiles(ctx, settings, config, printer))
	check(server.Start(ctx, host{}))
	fmt.Println("ready")
	must(io.Copy(io.Discard, os.Stdin))
	check(server.Shutdown(ctx))
}

func printSchema() {
	file := (&profiles.ProfilesData{}).ProtoReflect().Descriptor().ParentFile()
	var set descriptorpb.FileDescriptorSet
	for i := range file.Imports().Len() {
		set.File = append(set.File, protodesc.ToFileDescriptorProto(file.Imports().Get(i)))
	}
	set.File = append(set.File, protodesc.ToFileDescriptorProto(file))
	must(os.Stdout.Write(must(proto.Marshal(&set))))
}

func main() {
	switch {
	case len(os.Args) == 3 && os.Args[1] == "serve":
		serve(os.Args[2])
	case len(os.Args) == 2 && os.Args[1] == "schema":
		printSchema()
	default:
		log.Fatal("usage: collector serve ADDRESS | collector schema")
	}
}
