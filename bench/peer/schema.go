package main

import (
	"maps"
	"reflect"
	"strings"
)

type object = map[string]any

// schemaOf gives the structure of a type, for when no CRD made by controller-gen is at hand.
func schemaOf(t reflect.Type) object {
	switch t.Name() {
	case "Time", "Duration":
		return object{"type": "string"}
	case "Quantity", "IntOrString":
		return object{"x-kubernetes-int-or-string": true}
	case "ObjectMeta":
		return object{"type": "object"}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem())
	case reflect.Slice:
		return object{"type": "array", "items": schemaOf(t.Elem())}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": schemaOf(t.Elem())}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Int32, reflect.Int64:
		return object{"type": "integer", "format": t.Kind().String()}
	case reflect.Struct:
		properties := object{}
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if schema := schemaOf(field.Type); name == "" {
				maps.Copy(properties, schema["properties"].(object))
			} else {
				properties[name] = schema
			}
		}
		return object{"type": "object", "properties": properties}
	}
	return object{"type": "string"}
}
