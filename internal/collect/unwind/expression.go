package unwind

// binaryOps holds the DW_OP_ operations on the two top values.
var binaryOps = map[byte]func(a, b uint64) uint64{
	0x1a: func(a, b uint64) uint64 { return a & b },
	0x1c: func(a, b uint64) uint64 { return a - b },
	0x1e: func(a, b uint64) uint64 { return a * b },
	0x21: func(a, b uint64) uint64 { return a | b },
	0x22: func(a, b uint64) uint64 { return a + b },
	0x24: func(a, b uint64) uint64 { return a << b },
	0x25: func(a, b uint64) uint64 { return a >> b },
	0x2a: func(a, b uint64) uint64 { // ge
		if int64(a) >= int64(b) {
			return 1
		}
		return 0
	},
}

// evaluate runs a DWARF expression on a stack with the given first values. It
// knows the operations in PLTs, signal frames and functions that realign the stack.
func (f *Frame) evaluate(program []byte, memory Memory, stack ...uint64) (uint64, bool) {
	for c := (cursor{data: program}); len(c.data) > 0; {
		op, top, ok := c.byte(), len(stack)-1, true
		switch {
		case op >= 0x30 && op <= 0x4f: // lit
			stack = append(stack, uint64(op-0x30))
		case op >= 0x70 && op <= 0x8f: // breg
			var value uint64
			value, ok = f.register(op - 0x70)
			stack = append(stack, value+c.sleb())
		case op >= 0x08 && op <= 0x0f && op&1 == 0: // const1u to const8u
			stack = append(stack, c.fixed(1<<((op-0x08)/2)))
		case op >= 0x08 && op <= 0x0f: // const1s to const8s
			stack = append(stack, c.signed(1<<((op-0x08)/2)))
		case op == 0x10: // constu
			stack = append(stack, c.uleb())
		case op == 0x11: // consts
			stack = append(stack, c.sleb())
		case top < 0:
			ok = false
		case op == 0x06: // deref
			stack[top], ok = memory.Word(stack[top])
		case op == 0x12: // dup
			stack = append(stack, stack[top])
		case op == 0x13: // drop
			stack = stack[:top]
		case op == 0x23: // plus_uconst
			stack[top] += c.uleb()
		case top > 0 && binaryOps[op] != nil:
			stack = append(stack[:top-1], binaryOps[op](stack[top-1], stack[top]))
		default:
			ok = false
		}
		if !ok || c.bad {
			return 0, false
		}
	}
	if len(stack) == 0 {
		return 0, false
	}
	return stack[len(stack)-1], true
}
