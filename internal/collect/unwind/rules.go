package unwind

// columns is the number of registers that are followed: all the integer ones.
const columns = 32

// ruleKind says where a register's value in the caller is.
type ruleKind uint8

const (
	unchanged ruleKind = iota
	undefined
	atOffset // in memory, at the CFA plus an offset
	isOffset
	inRegister
	atExpression
	isExpression
)

type rule struct {
	kind       ruleKind
	register   uint8
	value      uint64
	expression []byte
}

// state is the rules at one address while they are worked out. The canonical
// frame address, CFA, is a register plus an offset or an expression.
type state struct {
	cfa       rule
	registers [columns]rule
}

// row is a state in the form in which it is kept.
type row struct {
	cie *cie
	cfa rule
	// changed holds the rules that are not "unchanged", each with its target in column.
	changed []rule
	column  []uint8
}

// maxRows bounds the cache of each table.
const maxRows = 1 << 14

// rowAt returns the rules at an address, or nil.
func (t *Table) rowAt(address uint64) *row {
	r, ok := t.rows[address]
	if !ok {
		if len(t.rows) >= maxRows {
			clear(t.rows)
		}
		if f := t.find(address); f != nil {
			r = f.rowAt(address)
		}
		t.rows[address] = r
	}
	return r
}

func (f *fde) rowAt(address uint64) *row {
	m := interpreter{cie: f.cie, location: f.start, goal: address}
	ok := m.run(f.cie.program)
	m.initial = m.state
	if !ok || !m.run(f.program) {
		return nil
	}
	r := &row{cie: f.cie, cfa: m.cfa}
	for column, rule := range m.registers {
		if rule.kind != unchanged {
			r.changed, r.column = append(r.changed, rule), append(r.column, uint8(column))
		}
	}
	return r
}

// interpreter runs call frame instructions up to the address goal.
type interpreter struct {
	state
	cie            *cie
	initial        state
	saved          []state
	location, goal uint64
}

func (m *interpreter) run(program []byte) bool {
	c := cursor{data: program}
	for len(c.data) > 0 && m.location <= m.goal && !c.bad {
		m.step(&c)
	}
	return !c.bad
}

// set ignores registers that are not followed, such as vector registers.
func (m *interpreter) set(register uint64, r rule) {
	if register < columns {
		m.registers[register] = r
	}
}

func (m *interpreter) restore(register uint64) {
	m.set(register, m.initial.registers[register%columns])
}

// registerOf reads a register's number. One that is not followed is never known.
func registerOf(c *cursor) uint8 { return uint8(min(c.uleb(), columns)) }

// step runs one instruction. The comments give their DW_CFA_ names.
func (m *interpreter) step(c *cursor) {
	const deepest = 64
	op, factor := c.byte(), m.cie.dataFactor
	low := uint64(op & 0x3f)
	if op >= 0x40 {
		op &= 0xc0
	}
	switch op {
	case 0x00, 0x2d: // nop, AARCH64_negate_ra_state
	case 0x40: // advance_loc
		m.location += low * m.cie.codeFactor
	case 0x02, 0x03, 0x04: // advance_loc1, 2 and 4
		m.location += c.fixed(1<<(op-2)) * m.cie.codeFactor
	case 0x80: // offset
		m.set(low, rule{kind: atOffset, value: c.uleb() * factor})
	case 0x05: // offset_extended
		m.set(c.uleb(), rule{kind: atOffset, value: c.uleb() * factor})
	case 0x11: // offset_extended_sf
		m.set(c.uleb(), rule{kind: atOffset, value: c.sleb() * factor})
	case 0x14: // val_offset
		m.set(c.uleb(), rule{kind: isOffset, value: c.uleb() * factor})
	case 0x15: // val_offset_sf
		m.set(c.uleb(), rule{kind: isOffset, value: c.sleb() * factor})
	case 0xc0: // restore
		m.restore(low)
	case 0x06: // restore_extended
		m.restore(c.uleb())
	case 0x07: // undefined
		m.set(c.uleb(), rule{kind: undefined})
	case 0x08: // same_value
		m.set(c.uleb(), rule{})
	case 0x09: // register
		m.set(c.uleb(), rule{kind: inRegister, register: registerOf(c)})
	case 0x10: // expression
		m.set(c.uleb(), rule{kind: atExpression, expression: c.take(c.uleb())})
	case 0x16: // val_expression
		m.set(c.uleb(), rule{kind: isExpression, expression: c.take(c.uleb())})
	case 0x0a: // remember_state
		m.saved = append(m.saved, m.state)
		c.bad = c.bad || len(m.saved) > deepest
	case 0x0b: // restore_state
		last := len(m.saved) - 1
		c.bad = c.bad || last < 0
		if !c.bad {
			m.state, m.saved = m.saved[last], m.saved[:last]
		}
	case 0x0c: // def_cfa
		m.cfa = rule{kind: inRegister, register: registerOf(c), value: c.uleb()}
	case 0x12: // def_cfa_sf
		m.cfa = rule{kind: inRegister, register: registerOf(c), value: c.sleb() * factor}
	case 0x0d: // def_cfa_register
		m.cfa.kind, m.cfa.register = inRegister, registerOf(c)
	case 0x0e: // def_cfa_offset
		m.cfa.value = c.uleb()
	case 0x13: // def_cfa_offset_sf
		m.cfa.value = c.sleb() * factor
	case 0x0f: // def_cfa_expression
		m.cfa.kind, m.cfa.expression = isExpression, c.take(c.uleb())
	case 0x2e: // GNU_args_size
		c.uleb()
	default:
		c.bad = true
	}
}
