//! Random classes with contracts, and main blocks that use them.

use fastrand::Rng;
use itertools::Itertools;

const DECLARATIONS: &str = "
data Shape = Dot | Line(Int long) | Box(Int long, Int wide);
def Int area(Shape s) = case s { Box(a, b) => a + b; Line(a) => a; _ => 0; };
def Int total(List<Int> l) = case l { Nil => 0; Cons(h, t) => h + total(t); };
exception Oops(Int);";

pub struct Generator {
    random: Rng,
    loops: usize,
    /// The method being written, which calls only later ones.
    method: usize,
}

impl Generator {
    pub fn new(seed: u64) -> Generator {
        Generator { random: Rng::with_seed(seed), loops: 0, method: 0 }
    }

    fn pick<'p>(&mut self, options: &[&'p str]) -> &'p str {
        options[self.random.usize(..options.len())]
    }

    fn number(&mut self, names: &[&str], depth: usize) -> String {
        if depth == 0 {
            return if self.random.bool() {
                self.pick(names).into()
            } else {
                self.random.i32(0..4).to_string()
            };
        }
        let [a, b] = [(); 2].map(|()| self.number(names, depth - 1));
        match self.random.usize(..14) {
            0..3 => format!("({a} + {b})"),
            3 => format!("({a} - {b})"),
            4 => format!("({a} % {})", self.pick(&["2", "3", "(-2)"])),
            5 => format!("(when {} then {a} else {b})", self.condition(names, depth - 1)),
            6 => format!("truncate({a} / 2)"),
            7 if names.contains(&"this.x") => {
                self.pick(&["area(this.s)", "length(this.l)", "total(this.l)"]).into()
            }
            9 if names.contains(&"this.x") && self.random.u8(..4) == 0 => self
                .pick(&[
                    "head(this.l)",
                    "long(this.s)",
                    "(when this.s == Dot then 0 else long(this.s))",
                    "(when # >= 0 && # < length(this.l) then nth(this.l, #) else 0)",
                    "lookupUnsafe(put(map[], 1, 2), #)",
                    "size(remove(set[1, 2], #))",
                ])
                .replace('#', &a),
            8 => format!("{}({a}, {b})", self.pick(&["max", "min"])),
            _ => a,
        }
    }

    fn condition(&mut self, names: &[&str], depth: usize) -> String {
        let (a, b) = (self.number(names, depth), self.number(names, 0));
        match self.random.usize(..10) {
            0 if depth > 0 => format!(
                "({} {} {})",
                self.condition(names, depth - 1),
                self.pick(&["&&", "||"]),
                self.condition(names, depth - 1)
            ),
            1 if names.contains(&"this.x") => self
                .pick(&["this.s != Dot", "this.l == Nil", "this.o != null", "this.s < Line(1)"])
                .into(),
            _ => format!("{a} {} {b}", self.pick(&["<", "<=", "!=", "==", ">=", ">=", ">="])),
        }
    }

    /// A condition that is true more often than not.
    fn claim(&mut self, names: &[&str]) -> String {
        match self.random.usize(..3) {
            0 => format!("{} >= 0", self.pick(names)),
            _ => format!("({} || {})", self.condition(names, 1), self.condition(names, 0)),
        }
    }

    fn annotation(&mut self, kind: &str, percent: u8, names: &[&str]) -> String {
        if self.random.u8(..100) < percent {
            format!("[Spec: {kind}({})] ", self.claim(names))
        } else {
            String::new()
        }
    }

    fn statements(&mut self, depth: usize) -> String {
        (0..self.random.usize(1..4)).map(|_| self.statement(depth)).join(" ")
    }

    fn statement(&mut self, depth: usize) -> String {
        let names = ["this.x", "this.y", "n", "v"];
        let (value, condition) = (self.number(&names, 1), self.condition(&names, 1));
        let (target, callee) = (self.pick(&names), self.random.usize(self.method + 1..4));
        match self.random.usize(..if depth == 0 { 13 } else { 20 }) {
            0 => format!("await {condition};"),
            1 => "suspend;".into(),
            2 => format!("assert {};", self.claim(&names)),
            3 => format!(
                "this.s = {};",
                self.pick(&["Dot", "Line(#)", "Box(#, n)"]).replace('#', &value)
            ),
            4 => self
                .pick(&["this.l = Cons(#, this.l);", "if (this.l != Nil) this.l = tail(this.l);"])
                .replace('#', &value),
            5 if callee < 3 => format!("{target} = this.m{callee}({value});"),
            6 if callee < 3 => {
                let call = self.pick(&[
                    "v = await this.o!m#($);",
                    "v = this.o.m#($);",
                    "{ Fut<Int> f = this.o!m#($); await f?; v = f.get; }",
                ]);
                format!(
                    "if (this.o != null) {}",
                    call.replace('#', &callee.to_string()).replace('$', &value)
                )
            }
            7 => self.pick(&["this.o = this;", "this.o = null;"]).into(),
            5 | 6 | 8..13 => format!("{target} = {value};"),
            13..15 => format!(
                "if ({condition}) {{ {} }} else {{ {} }}",
                self.statements(depth - 1),
                self.statements(depth - 1)
            ),
            15..17 => {
                self.loops += 1;
                let (i, invariant) =
                    (format!("i{}", self.loops), self.annotation("WhileInv", 15, &names));
                format!(
                    "Int {i} = 0; {invariant}while ({i} < {}) {{ {} {i} = {i} + 1; }}",
                    self.pick(&["2", "3"]),
                    self.statements(depth - 1)
                )
            }
            17 => {
                let risk = self
                    .pick(&[
                        "if (#) throw Oops(n);",
                        "assert #;",
                        "v = truncate(6 / this.x);",
                        "v = head(this.l) + truncate(6 / n);",
                        "v = wide(this.s);",
                        "{ Fut<Int> g; if (#) g = this!m2(v); await g?; }",
                    ])
                    .replace('#', &condition);
                let (body, handler) = (self.statement(depth - 1), self.statement(depth - 1));
                format!(
                    "try {{ {risk} {body} }} catch {{ Oops(1) => skip; {} => {{ {handler} }} }} finally {{ {} }}",
                    self.pick(&["_", "_", "_", "Oops(_)", "PatternMatchFailException"]),
                    self.statement(0)
                )
            }
            18 => format!(
                "switch (this.s) {{ Line(w) => {target} = w; Box(_, 1) => skip; _ => {{ {} }} }}",
                self.statement(depth - 1)
            ),
            _ => {
                self.loops += 1;
                format!("foreach (e{0} in this.l) {target} = {target} + e{0};", self.loops)
            }
        }
    }

    /// A module without its main block.
    pub fn classes(&mut self) -> String {
        let signatures = (0..3)
            .map(|at| {
                format!(
                    "{}{}Int m{at}(Int n);",
                    self.annotation("Requires", 15, &["n"]),
                    self.annotation("Ensures", 25, &["result", "n"])
                )
            })
            .join("\n");
        let methods = (0..3).map(|at| {
            self.method = at;
            let ensures = self.annotation(
                "Ensures",
                20,
                &["result", "this.x", "old(this.x)", "last(this.y)"],
            );
            format!(
                "{ensures}Int m{at}(Int n) {{ Int v = 0; {} return {}; }}",
                self.statements(2),
                self.number(&["this.x", "this.y", "v"], 1)
            )
        });
        let (methods, invariant) =
            ({ methods }.join("\n"), self.annotation("ObjInv", 15, &["this.x", "this.y"]));
        format!(
            "module M; {DECLARATIONS}\ninterface I {{\n{signatures}\n}}\n[Spec: Requires(x >= 0)] {invariant}\n\
             class C(Int x, I o) implements I {{ Int y = 1; Shape s = Dot; List<Int> l = Nil;\n{methods}\n}}\n"
        )
    }

    pub fn main(&mut self) -> String {
        let calls = (0..6).map(|_| {
            format!(
                "{}m{}({});",
                self.pick(&["a!", "b!", "b!", "b."]),
                self.random.usize(..3),
                self.random.i32(-2..5)
            )
        });
        let calls = { calls }.join(" ");
        format!(
            "{{ I a = new C({}, null); I b = new C({}, a); {calls} }}",
            self.random.i32(0..3),
            self.random.i32(0..5)
        )
    }
}
