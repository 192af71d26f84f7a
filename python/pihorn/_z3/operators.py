"""The operators of Z3 that pihorn reads, and how SMT-LIB spells them."""

import z3  # type: ignore[import-untyped]

_TABLE = """
    TRUE:true FALSE:false NOT:not AND:and OR:or XOR:xor IMPLIES:=> IFF:= EQ:= DISTINCT:distinct
    ITE:ite LE:<= LT:< GE:>= GT:> ADD:+ SUB:- UMINUS:- MUL:* DIV:/ IDIV:div MOD:mod REM:rem ABS:abs
    TO_REAL:to_real TO_INT:to_int IS_INT:is_int SELECT:select STORE:store
    BNEG:bvneg BADD:bvadd BSUB:bvsub BMUL:bvmul BSDIV:bvsdiv BUDIV:bvudiv BSREM:bvsrem BUREM:bvurem
    BSMOD:bvsmod BSDIV_I:bvsdiv BUDIV_I:bvudiv BSREM_I:bvsrem BUREM_I:bvurem BSMOD_I:bvsmod
    ULEQ:bvule ULT:bvult UGEQ:bvuge UGT:bvugt SLEQ:bvsle SLT:bvslt SGEQ:bvsge SGT:bvsgt
    BNOT:bvnot BAND:bvand BOR:bvor BXOR:bvxor BNAND:bvnand BNOR:bvnor BXNOR:bvxnor BCOMP:bvcomp
    BREDOR:bvredor BREDAND:bvredand BSHL:bvshl BLSHR:bvlshr BASHR:bvashr CONCAT:concat
    EXTRACT:extract ZERO_EXT:zero_extend SIGN_EXT:sign_extend REPEAT:repeat
    ROTATE_LEFT:rotate_left ROTATE_RIGHT:rotate_right INT2BV:int2bv BV2INT:bv2nat SBV2INT:sbv_to_int
    BUMUL_NO_OVFL:bvumul_noovfl BSMUL_NO_OVFL:bvsmul_noovfl BSMUL_NO_UDFL:bvsmul_noudfl
"""
_SPELLINGS = {f"Z3_OP_{kind}": name for kind, name in (pair.split(":") for pair in _TABLE.split())}

# The numbers of the kinds differ between releases of Z3, and not every release has them all.
BY_KIND: dict[int, str] = {
    getattr(z3, kind): name for kind, name in _SPELLINGS.items() if hasattr(z3, kind)
}

INDEXED = frozenset(
    ("extract", "zero_extend", "sign_extend", "repeat", "rotate_left", "rotate_right", "int2bv")
)

# Z3's interface has no kinds for these, but their names are the standard's.
OVERFLOW = frozenset(
    ("bvnego", "bvuaddo", "bvsaddo", "bvusubo", "bvssubo", "bvumulo", "bvsmulo", "bvsdivo")
)

ALL = frozenset(_SPELLINGS.values()) | OVERFLOW
