package x86

import (
	"math"
	"regexp"
	"strings"
)

// What vector instructions compute. One that has no row here gives an unknown value.

type shape uint8

const (
	paired     shape = iota
	unary            // the source is b
	converting       // the same, and the rest of the register comes from a
	ternary          // the last three operands are sources
)

type vectorRow struct {
	shape   shape
	compute vectorFunc
	// scalar is how many bytes of each source are read, and merges how many of the result are new, if not all.
	scalar, merges int
	// cancels says that two equal sources give a result which does not depend on them.
	cancels bool
}

var elementSizes = map[byte]int{'B': 1, 'W': 2, 'D': 4, 'Q': 8}

var (
	floatName   = regexp.MustCompile(`^(.*)([SP])([SD])$`)
	fusedName   = regexp.MustCompile(`^F(N?)M(ADD|SUB|ADDSUB|SUBADD)(132|213|231)$`)
	integerName = regexp.MustCompile(`^P(.*)([BWDQ])$`)
)

// rowFor looks an instruction up by its name without the V.
func rowFor(name string, d *decoder, hasImmediate bool) vectorRow {
	if row := moveRow(name, d); row.compute != nil {
		return row
	}
	if row := shuffleRow(name, d, hasImmediate); row.compute != nil {
		return row
	}
	if strings.HasPrefix(name, "PACK") {
		return packRow(elementSizes[name[len(name)-1]], name[4] == 'S')
	}
	if strings.HasPrefix(name, "CVT") {
		return conversionRow(name, d)
	}
	if f := logic[strings.TrimPrefix(strings.TrimRight(name, "PSDQ"), "P")]; f != nil {
		return vectorRow{compute: integers(8, f), cancels: strings.Contains(name, "XOR")}
	}
	if parts := integerName.FindStringSubmatch(name); parts != nil {
		if row := integerRow(parts[1], elementSizes[parts[2][0]], hasImmediate); row.compute != nil {
			return row
		}
	}
	if parts := floatName.FindStringSubmatch(name); parts != nil {
		return floatRow(parts[1], parts[2] == "S", map[string]int{"S": 4, "D": 8}[parts[3]])
	}
	return vectorRow{}
}

// logic is by name without its ending. AND loses its D with that.
var logic = map[string]func(x, y uint64) uint64{
	"AN": func(x, y uint64) uint64 { return x & y }, "ANDN": func(x, y uint64) uint64 { return ^x & y },
	"OR": func(x, y uint64) uint64 { return x | y }, "XOR": func(x, y uint64) uint64 { return x ^ y },
}

func integers(size int, f func(x, y uint64) uint64) vectorFunc {
	return func(z, a, b, _ *vector, width int, _ uint8) {
		for i := range width / size {
			z.put(i, size, f(a.get(i, size), b.get(i, size)))
		}
	}
}

func allOnesIf(yes bool) uint64 {
	if yes {
		return math.MaxUint64
	}
	return 0
}

func integerRow(name string, size int, hasImmediate bool) vectorRow {
	s := func(x uint64) int64 { return signed(x, size) }
	if f := map[string]func(x, n uint64) uint64{
		"SLL": func(x, n uint64) uint64 { return x << n }, "SRL": func(x, n uint64) uint64 { return x >> n },
		"SRA": func(x, n uint64) uint64 { return uint64(s(x) >> n) },
	}[strings.TrimSuffix(name, "V")]; f != nil {
		switch {
		case strings.HasSuffix(name, "V"):
			return vectorRow{compute: integers(size, f)}
		case hasImmediate:
			return vectorRow{shape: unary, compute: func(z, _, b, _ *vector, width int, n uint8) {
				for i := range width / size {
					z.put(i, size, f(b.get(i, size), uint64(n)))
				}
			}}
		}
		return vectorRow{compute: func(z, a, b, _ *vector, width int, _ uint8) {
			for i := range width / size {
				z.put(i, size, f(a.get(i, size), b.get(0, 8)))
			}
		}}
	}
	f := map[string]func(x, y uint64) uint64{
		"ADD": func(x, y uint64) uint64 { return x + y }, "SUB": func(x, y uint64) uint64 { return x - y },
		"MULL": func(x, y uint64) uint64 { return x * y }, "ABS": func(_, y uint64) uint64 { return uint64(max(s(y), -s(y))) },
		"MULUD": func(x, y uint64) uint64 { return uint64(uint32(x)) * uint64(uint32(y)) },
		"MULD":  func(x, y uint64) uint64 { return uint64(signed(x, 4) * signed(y, 4)) },
		"MINU":  func(x, y uint64) uint64 { return min(x, y) }, "MAXU": func(x, y uint64) uint64 { return max(x, y) },
		"MINS": func(x, y uint64) uint64 { return uint64(min(s(x), s(y))) }, "MAXS": func(x, y uint64) uint64 { return uint64(max(s(x), s(y))) },
		"MULH": func(x, y uint64) uint64 { return uint64(s(x)*s(y)) >> 16 }, "MULHU": func(x, y uint64) uint64 { return x * y >> 16 },
		"MADDW": func(x, y uint64) uint64 { return uint64(signed(x, 2)*signed(y, 2) + signed(x>>16, 2)*signed(y>>16, 2)) },
		"AVG":   func(x, y uint64) uint64 { return (x + y + 1) / 2 },
		"ADDUS": func(x, y uint64) uint64 { return min(x+y, 1<<(8*size)-1) }, "SUBUS": func(x, y uint64) uint64 { return x - min(x, y) },
		"CMPEQ": func(x, y uint64) uint64 { return allOnesIf(x == y) }, "CMPGT": func(x, y uint64) uint64 { return allOnesIf(s(x) > s(y)) },
	}[name]
	if f == nil {
		return vectorRow{}
	}
	row := vectorRow{compute: integers(size, f), cancels: name == "SUB" || strings.HasPrefix(name, "CMP")}
	if name == "ABS" {
		row.shape = unary
	}
	return row
}

// packRow narrows the elements of two vectors to size bytes, with saturation.
func packRow(size int, toSigned bool) vectorRow {
	least, most := int64(0), int64(1)<<(8*size)-1
	if toSigned {
		least, most = -most/2-1, most/2
	}
	return vectorRow{compute: func(z, a, b, _ *vector, width int, _ uint8) {
		for i, n := 0, 8/size; i < width/size; i++ {
			x := signed([...]*vector{a, b}[i/n%2].get(i/(2*n)*n+i%n, 2*size), 2*size)
			z.put(i, size, uint64(min(max(x, least), most)))
		}
	}}
}

// floats are computed in double precision. Rounding that again to single gives the same result as rounding once.
var floats = map[string]func(x, y float64, immediate uint8) float64{
	"ADD": func(x, y float64, _ uint8) float64 { return x + y }, "SUB": func(x, y float64, _ uint8) float64 { return x - y },
	"MUL": func(x, y float64, _ uint8) float64 { return x * y }, "DIV": func(x, y float64, _ uint8) float64 { return x / y },
	"SQRT": func(_, y float64, _ uint8) float64 { return math.Sqrt(y) },
	"MIN": func(x, y float64, _ uint8) float64 {
		if x < y {
			return x
		}
		return y
	},
	"MAX": func(x, y float64, _ uint8) float64 {
		if x > y {
			return x
		}
		return y
	},
	"ROUND": func(_, y float64, mode uint8) float64 {
		const current = 4 // the thread's own mode, which is taken to be the default
		if mode&current != 0 {
			mode = 0
		}
		return [...]func(float64) float64{math.RoundToEven, math.Floor, math.Ceil, math.Trunc}[mode&3](y)
	},
}

// fuse returns x*y + z. A result that is to be rounded again gets an odd last bit if it is
// inexact, which keeps it from passing for a tie.
func fuse(x, y, z float64, size int) float64 {
	sum := math.FMA(x, y, z)
	if size == 8 || math.Float64bits(sum)&1 == 1 {
		return sum
	}
	product := float64(x * y) // exact, for two singles
	part := sum - product
	if rest := (product - (sum - part)) + (z - part); rest < 0 || rest > 0 {
		return math.Nextafter(sum, math.Copysign(math.Inf(1), rest))
	}
	return sum
}

// comparePredicate evaluates a predicate of the CMP instructions.
func comparePredicate(x, y float64, predicate uint8) bool {
	unordered := math.IsNaN(x) || math.IsNaN(y)
	yes := [...]bool{x == y, x < y, x <= y, unordered}[predicate&3]
	if unordered && predicate&8 != 0 {
		yes = !yes
	}
	return yes != (predicate&4 != 0)
}

func floatRow(name string, scalar bool, size int) (row vectorRow) {
	each := func(f func(z, a, b, c *vector, i int, immediate uint8)) {
		row.compute = func(z, a, b, c *vector, width int, immediate uint8) {
			if scalar {
				width = size
			}
			for i := range width / size {
				f(z, a, b, c, i, immediate)
			}
		}
	}
	if scalar {
		row.scalar, row.merges = size, size
	}
	switch f, parts := floats[name], fusedName.FindStringSubmatch(name); {
	case f != nil:
		each(func(z, a, b, _ *vector, i int, immediate uint8) {
			z.putFloat(i, size, f(a.float(i, size), b.float(i, size), immediate))
		})
		if name == "SQRT" || name == "ROUND" {
			row.shape = unary
			if scalar {
				row.shape = converting
			}
		}
	case parts != nil:
		row.shape = ternary
		signs := map[string]float64{"": 1, "N": -1, "ADD": 1, "SUB": -1}
		// The first word is for the odd elements, and the last for the even.
		product, addend, order := signs[parts[1]], [...]float64{signs[parts[2][len(parts[2])-3:]], signs[parts[2][:3]]}, parts[3]
		each(func(z, a, b, c *vector, i int, _ uint8) {
			x := [...]float64{a.float(i, size), b.float(i, size), c.float(i, size)}
			z.putFloat(i, size, fuse(product*x[order[0]-'1'], x[order[1]-'1'], addend[i%2]*x[order[2]-'1'], size))
		})
	case name == "CMP":
		each(func(z, a, b, _ *vector, i int, predicate uint8) {
			z.put(i, size, allOnesIf(comparePredicate(a.float(i, size), b.float(i, size), predicate)))
		})
	case name == "COMI" || name == "UCOMI":
		row.merges = 0
		each(func(z, a, b, _ *vector, _ int, _ uint8) {
			x, y := a.float(0, size), b.float(0, size)
			unordered := math.IsNaN(x) || math.IsNaN(y)
			z[0], z[1], z[2] = byte(allOnesIf(unordered || x == y)), byte(allOnesIf(unordered)), byte(allOnesIf(unordered || x < y))
		})
	case name == "HADD":
		each(func(z, a, b, _ *vector, i int, _ uint8) {
			n := 16 / size
			from, pair := [...]*vector{a, b}[i%n*2/n], i/n*n+i%(n/2)*2
			z.putFloat(i, size, from.float(pair, size)+from.float(pair+1, size))
		})
	case name == "ADDSUB":
		each(func(z, a, b, _ *vector, i int, _ uint8) {
			z.putFloat(i, size, a.float(i, size)+float64(i%2*2-1)*b.float(i, size))
		})
	}
	return row
}

var conversionName = regexp.MustCompile(`^CVT(T?)(SS|SD|SI|PS|PD|DQ)2(SS|SD|SI|PS|PD|DQ)$`)

func conversionRow(name string, d *decoder) (row vectorRow) {
	parts := conversionName.FindStringSubmatch(name)
	if parts == nil {
		return row
	}
	sizes := map[string]int{"SS": 4, "PS": 4, "DQ": 4, "SD": 8, "PD": 8}
	sizes["SI"] = d.sizeOf(d.args[0])
	if parts[2] == "SI" {
		sizes["SI"] = d.sizeOf(d.args[len(d.args)-1])
	}
	isInteger := func(kind string) bool { return kind == "SI" || kind == "DQ" }
	from, to, scalar := sizes[parts[2]], sizes[parts[3]], parts[2][0] == 'S'
	fromInteger, toInteger, round := isInteger(parts[2]), isInteger(parts[3]), math.RoundToEven
	if parts[1] == "T" {
		round = math.Trunc
	}
	row.shape = unary
	if scalar {
		row.scalar = from
		if !toInteger {
			row.shape, row.merges = converting, to
		}
	}
	row.compute = func(z, _, b, _ *vector, width int, _ uint8) {
		count := width / max(from, to)
		if scalar {
			count = 1
		}
		for i := range count {
			switch {
			case fromInteger && to == 4:
				z.putFloat(i, to, float64(float32(signed(b.get(i, from), from))))
			case fromInteger:
				z.putFloat(i, to, float64(signed(b.get(i, from), from)))
			case !toInteger:
				z.putFloat(i, to, b.float(i, from))
			case math.Abs(round(b.float(i, from))) < math.Ldexp(1, 8*to-1):
				z.put(i, to, uint64(int64(round(b.float(i, from)))))
			default:
				z.put(i, to, 1<<(8*to-1))
			}
		}
	}
	return row
}
