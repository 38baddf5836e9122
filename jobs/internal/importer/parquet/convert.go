package parquet

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

const (
	// Twice what the widest decimal of Arrow needs.
	maxDecimalBytes = 64
	maxDecimalScale = 152

	secondsPerDay  = 24 * 60 * 60
	julianDayEpoch = 2_440_588 // 1970-01-01
	timeLayout     = "15:04:05.999999999"
	localLayout    = time.DateOnly + "T" + timeLayout
)

// A converter makes a value of what a [decoder] returns, whose size has been checked.
type converter func(raw []byte) Value

func unusable(what string) Value { return Value{Kind: Unusable, Text: what} }

func literal(text string) Value { return Value{Kind: Literal, Text: text} }

func text(s string) Value { return Value{Kind: Text, Text: s} }

func converterFor(e *format.SchemaElement) converter {
	switch e.Type.V {
	case format.Boolean:
		return func(raw []byte) Value { return literal(strconv.FormatBool(raw[0] != 0)) }
	case format.Float:
		return func(raw []byte) Value { return float(math.Float32frombits(binary.LittleEndian.Uint32(raw))) }
	case format.Double:
		return func(raw []byte) Value { return float(math.Float64frombits(binary.LittleEndian.Uint64(raw))) }
	case format.Int96:
		return fromInt96
	case format.Int32, format.Int64:
		return integerConverter(logicalType(e))
	}
	return bytesConverter(e)
}

func integerConverter(logical format.LogicalTypeValue) converter {
	switch t := logical.(type) {
	case *format.IntType:
		if !t.IsSigned {
			return func(raw []byte) Value { return literal(strconv.FormatUint(unsigned(raw), 10)) }
		}
	case *format.DecimalType:
		return func(raw []byte) Value { return decimal(big.NewInt(signed(raw)), t.Scale) }
	case *format.DateType:
		return func(raw []byte) Value {
			return text(time.Unix(signed(raw)*secondsPerDay, 0).UTC().Format(time.DateOnly))
		}
	case *format.TimeType:
		return timeConverter(t.Unit, timeLayout)
	case *format.TimestampType:
		if t.IsAdjustedToUTC {
			return timeConverter(t.Unit, time.RFC3339Nano)
		}
		return timeConverter(t.Unit, localLayout)
	}
	return func(raw []byte) Value { return literal(strconv.FormatInt(signed(raw), 10)) }
}

func timeConverter(unit format.TimeUnit, layout string) converter {
	if unit.Value == nil {
		return func([]byte) Value { return unusable("a time in an unknown unit") }
	}
	tick := int64(unit.Value.Duration())
	perSecond := int64(time.Second) / tick
	return func(raw []byte) Value {
		ticks := signed(raw)
		return text(time.Unix(ticks/perSecond, ticks%perSecond*tick).UTC().Format(layout))
	}
}

func bytesConverter(e *format.SchemaElement) converter {
	hasSize := func(size int32) bool { return e.Type.V == format.FixedLenByteArray && e.TypeLength.V == size }
	switch t := logicalType(e).(type) {
	case *format.DecimalType:
		return func(raw []byte) Value { return fromDecimalBytes(raw, t.Scale) }
	case *format.JsonType:
		return func(raw []byte) Value { return fromUTF8(raw, JSON) }
	case *format.BsonType, *format.GeometryType, *format.GeographyType:
		return func([]byte) Value { return unusable("binary data") }
	case *format.UUIDType:
		if hasSize(16) {
			return fromUUID
		}
	case *format.Float16Type:
		if hasSize(2) {
			return fromFloat16
		}
	}
	if e.ConvertedType.V == deprecated.Interval && hasSize(12) {
		return fromInterval
	}
	// Some writers do not mark their strings as such.
	return func(raw []byte) Value { return fromUTF8(raw, Text) }
}

func unsigned(raw []byte) uint64 {
	if len(raw) == 4 {
		return uint64(binary.LittleEndian.Uint32(raw))
	}
	return binary.LittleEndian.Uint64(raw)
}

func signed(raw []byte) int64 {
	if len(raw) == 4 {
		return int64(int32(unsigned(raw)))
	}
	return int64(unsigned(raw))
}

func float[F float32 | float64](f F) Value {
	spelled, err := json.Marshal(f)
	if err != nil {
		return unusable("NaN or Infinity")
	}
	return literal(string(spelled))
}

func fromFloat16(raw []byte) Value {
	half := binary.LittleEndian.Uint16(raw)
	exponent, fraction := int(half>>10&0x1F), float64(half&0x3FF)
	f := math.Ldexp(0x400+fraction, exponent-25)
	switch exponent {
	case 0:
		f = math.Ldexp(fraction, -24)
	case 0x1F:
		f = math.NaN()
	}
	if half>>15 == 1 {
		f = -f
	}
	return float(f)
}

// fromDecimalBytes reads a two's complement, high byte first.
func fromDecimalBytes(raw []byte, scale int32) Value {
	if len(raw) > maxDecimalBytes {
		return unusable("a decimal of too many digits")
	}
	digits := new(big.Int).SetBytes(raw)
	if len(raw) > 0 && raw[0] >= 0x80 {
		digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	return decimal(digits, scale)
}

func decimal(digits *big.Int, scale int32) Value {
	if scale < 0 || scale > maxDecimalScale {
		return unusable("a decimal of too many digits")
	}
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return literal(new(big.Rat).SetFrac(digits, divisor).FloatString(int(scale)))
}

func fromUTF8(raw []byte, kind Kind) Value {
	if !utf8.Valid(raw) {
		return unusable("binary data")
	}
	return Value{Kind: kind, Text: string(raw)}
}

func fromUUID(raw []byte) Value {
	return text(fmt.Sprintf("%x-%x-%x-%x-%x", raw[:4], raw[4:6], raw[6:8], raw[8:10], raw[10:]))
}

// fromInt96 reads the timestamps of Impala and Spark: nanoseconds of the day, and the Julian day.
func fromInt96(raw []byte) Value {
	days := signed(raw[8:]) - julianDayEpoch
	return text(time.Unix(days*secondsPerDay, signed(raw[:8])).UTC().Format(localLayout))
}

// fromInterval writes months, days and milliseconds as a duration of ISO 8601.
func fromInterval(raw []byte) Value {
	seconds := strconv.FormatFloat(float64(unsigned(raw[8:]))/1000, 'f', -1, 64)
	return text(fmt.Sprintf("P%dM%dDT%sS", unsigned(raw[:4]), unsigned(raw[4:8]), seconds))
}
