package googlesql

import (
	"math"
	"math/big"
	"strings"
	"time"
)

// maxGenerated bounds a generated array, so that a slip cannot exhaust memory.
const maxGenerated = 1 << 20

var mathFunctions = map[string]goFunction{
	"$add:FLOAT64":      floating("+", func(x, y float64) float64 { return x + y }),
	"$subtract:FLOAT64": floating("-", func(x, y float64) float64 { return x - y }),
	"$multiply:FLOAT64": floating("*", func(x, y float64) float64 { return x * y }),
	"$divide:FLOAT64": floating("/", func(x, y float64) float64 {
		if y == 0 {
			panic(invalid("division by zero: %s / 0", floatString(x)))
		}
		return x / y
	}),
	"ieee_divide": func(c call) any { return c.float(0) / c.float(1) },

	"$add": func(c call) any {
		if c.result != kindDate {
			return new(big.Rat).Add(c.exact(0), c.exact(1))
		}
		if day, ok := c.args[1].(time.Time); ok {
			return addParts(day, c.int(0), "DAY", kindDate)
		}
		return addParts(c.time(0), c.int(1), "DAY", kindDate)
	},
	"$subtract": func(c call) any {
		switch c.result {
		case kindInterval:
			panic(unsupported("subtraction that gives an INTERVAL; use DATE_DIFF or TIMESTAMP_DIFF"))
		case kindDate:
			return addParts(c.time(0), -c.int(1), "DAY", kindDate)
		}
		return new(big.Rat).Sub(c.exact(0), c.exact(1))
	},
	"$multiply":               func(c call) any { return new(big.Rat).Mul(c.exact(0), c.exact(1)) },
	"$divide":                 func(c call) any { return quotient(c) },
	"$unary_minus:BIGNUMERIC": func(c call) any { return new(big.Rat).Neg(c.exact(0)) },
	"$sum_exact":              func(c call) any { return sumExact(c.args[0].([]any)) },
	"$avg_exact": func(c call) any {
		numbers := c.args[0].([]any)
		return new(big.Rat).Quo(sumExact(numbers), big.NewRat(int64(len(numbers)), 1))
	},
	"abs:BIGNUMERIC": func(c call) any { return new(big.Rat).Abs(c.exact(0)) },
	"div:INT64": func(c call) any {
		if c.int(1) == 0 || c.int(1) == -1 {
			return quotient(c)
		}
		return c.int(0) / c.int(1)
	},
	"mod:INT64": func(c call) any {
		if c.int(1) == 0 {
			panic(invalid("division by zero: MOD(%d, 0)", c.int(0)))
		}
		return c.int(0) % c.int(1)
	},
	"div": func(c call) any { return roundExact(quotient(c), 0, roundDown) },
	"mod": func(c call) any {
		whole := roundExact(quotient(c), 0, roundDown)
		return whole.Sub(c.exact(0), whole.Mul(whole, c.exact(1)))
	},
	"$bitwise_left_shift:INT64":  func(c call) any { return int64(uint64(c.int(0)) << shiftCount(c)) },
	"$bitwise_right_shift:INT64": func(c call) any { return int64(uint64(c.int(0)) >> shiftCount(c)) },

	"sign": func(c call) any { return big.NewRat(int64(c.exact(0).Sign()), 1) },
	"sign:FLOAT64": func(c call) any {
		if x := c.float(0); x == 0 || math.IsNaN(x) {
			return math.Abs(x)
		}
		return math.Copysign(1, c.float(0))
	},
	"round:FLOAT64": func(c call) any { return roundFloat(c, "") },
	"trunc:FLOAT64": func(c call) any { return roundFloat(c, roundDown) },
	"round":         func(c call) any { return roundExact(c.exact(0), c.intOr(1, 0), c.textOr(2, "")) },
	"trunc":         func(c call) any { return roundExact(c.exact(0), c.intOr(1, 0), roundDown) },
	"floor:NUMERIC": floorExact, "floor:BIGNUMERIC": floorExact, "ceil:NUMERIC": ceilExact, "ceil:BIGNUMERIC": ceilExact,

	"pow:FLOAT64":   floating("POW", math.Pow),
	"atan2:FLOAT64": floating("ATAN2", math.Atan2),
	"log:FLOAT64": func(c call) any {
		if len(c.args) == 1 {
			return unary("LOG", math.Log)(c)
		}
		if c.float(1) <= 0 {
			panic(invalid("Floating point error in function: LOG with the base %s", floatString(c.float(1))))
		}
		return floating("LOG", func(x, base float64) float64 { return math.Log(x) / math.Log(base) })(c)
	},
	"sqrt:FLOAT64": unary("SQRT", math.Sqrt), "cbrt:FLOAT64": unary("CBRT", math.Cbrt), "exp:FLOAT64": unary("EXP", math.Exp),
	"ln:FLOAT64": unary("LN", math.Log), "log10:FLOAT64": unary("LOG10", log10),
	"sin": unary("SIN", math.Sin), "cos": unary("COS", math.Cos), "tan": unary("TAN", math.Tan),
	"asin": unary("ASIN", math.Asin), "acos": unary("ACOS", math.Acos), "atan": unary("ATAN", math.Atan),
	"sinh": unary("SINH", math.Sinh), "cosh": unary("COSH", math.Cosh), "tanh": unary("TANH", math.Tanh),

	"generate_array": generateNumbers,
	"range_bucket:INT64": func(c call) any {
		bucket, previous := 0, int64(math.MinInt64)
		for _, element := range c.args[1].([]any) {
			bound, ok := element.(int64)
			if !ok || bound < previous {
				panic(invalid("The boundaries of RANGE_BUCKET must be sorted and not NULL"))
			}
			previous = bound
			if bound <= c.int(0) {
				bucket++
			}
		}
		return bucket
	},
}

func finite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

// floating makes an operation that fails when finite operands give no finite result.
func floating(name string, f func(x, y float64) float64) goFunction {
	return func(c call) any {
		x, y := c.float(0), c.float(1)
		result := f(x, y)
		if finite(result) || !finite(x) || !finite(y) {
			return result
		}
		if len(name) == 1 {
			panic(invalid("double overflow: %s %s %s", floatString(x), name, floatString(y)))
		}
		panic(invalid("Floating point error in function: %s(%s, %s)", name, floatString(x), floatString(y)))
	}
}

func unary(name string, f func(float64) float64) goFunction {
	return func(c call) any {
		result := f(c.float(0))
		if !finite(result) && finite(c.float(0)) {
			panic(invalid("Floating point error in function: %s(%s)", name, floatString(c.float(0))))
		}
		return result
	}
}

// log10 is exact at powers of ten, which Go's is not.
func log10(x float64) float64 {
	result := math.Log10(x)
	if whole := math.Round(result); finite(whole) && math.Pow10(int(whole)) == x {
		return whole
	}
	return result
}

func quotient(c call) *big.Rat {
	if c.exact(1).Sign() == 0 {
		panic(invalid("division by zero: %s / 0", decimalText(c.exact(0))))
	}
	return new(big.Rat).Quo(c.exact(0), c.exact(1))
}

func shiftCount(c call) int64 {
	if c.int(1) < 0 {
		panic(invalid("Bitwise shift by negative offset."))
	}
	return c.int(1)
}

// roundFloat scales in extended precision, with a 64-bit mantissa, as GoogleSQL's reference implementation does.
func roundFloat(c call, mode string) any {
	x, places := c.float(0), max(-400, min(c.intOr(1, 0), 400))
	if !finite(x) {
		return x
	}
	scaled, _ := new(big.Float).SetPrec(64).SetRat(shift(exact(x), places)).Rat(nil)
	result, _ := shift(roundExact(scaled, 0, mode), -places).Float64()
	if !finite(result) {
		panic(invalid("Floating point overflow in function: ROUND(%s, %d)", floatString(x), places))
	}
	return math.Copysign(result, x)
}

func floorOf(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Div(x.Num(), x.Denom())) }

func floorExact(c call) any { return floorOf(c.exact(0)) }

func ceilExact(c call) any {
	x := floorOf(new(big.Rat).Neg(c.exact(0)))
	return x.Neg(x)
}

func generateNumbers(c call) any {
	for _, arg := range c.args {
		if f, ok := arg.(float64); ok && !finite(f) {
			panic(invalid("Sequence bounds and step cannot be %s", strings.ToUpper(floatString(f))))
		}
	}
	start, end, step := c.exact(0), c.exact(1), big.NewRat(1, 1)
	if len(c.args) > 2 {
		step = c.exact(2)
	}
	if step.Sign() == 0 {
		panic(invalid("Sequence step cannot be 0."))
	}
	elements := []any{}
	if c.kind == kindFloat {
		stride, _ := step.Float64()
		for x := c.float(0); (c.float(1)-x)*float64(step.Sign()) >= 0; x = c.float(0) + float64(float64(len(elements))*stride) {
			elements = appendGenerated(elements, x)
		}
		return elements
	}
	for x := start; x.Cmp(end) != step.Sign(); x = new(big.Rat).Add(x, step) {
		if c.kind == kindInt {
			elements = appendGenerated(elements, x.Num().Int64())
		} else {
			elements = appendGenerated(elements, x)
		}
	}
	return elements
}

func appendGenerated(elements []any, element any) []any {
	if len(elements) == maxGenerated {
		panic(unsupported("a generated array of more than %d elements", maxGenerated))
	}
	return append(elements, element)
}

func sumExact(numbers []any) *big.Rat {
	sum := new(big.Rat)
	for _, n := range numbers {
		sum.Add(sum, exact(n))
	}
	return sum
}
