//! Scratch.
use pihorn_clauses::*;
#[test]
fn corpus() {
    let tasks = std::fs::read_to_string("/work/shared/corpus/chc/tasks.tsv").unwrap();
    let mut times = vec![];
    for line in tasks.lines().skip(1) {
        let f = line.split('\t').nth(1).unwrap();
        let text = std::fs::read_to_string(format!("/work/shared/corpus/chc/{f}")).unwrap();
        let terms = Terms::new();
        let t = processor_time();
        let r = smtlib::read(&terms, &text);
        times.push((processor_time() - t, text.len(), f));
        match r {
            Err(e) => std::eprintln!("{f} {:?} {e}", e.span.line_and_column(&text)),
            Ok(s) => { let w = smtlib::write(&terms, &s.program); let b = smtlib::read(&terms, &w).unwrap(); assert!(b.program.clauses.len() <= s.program.clauses.len() + 1);
              if let Ok((p, sort)) = prolog::try_write(&terms, &s.program) { if let Err(e) = prolog::read(&terms, &p, sort) { std::eprintln!("PL {f} {e}"); } } }
        }
    }
    times.sort();
    std::eprintln!("{:?} {:?}", &times[times.len()-6..], times[times.len()/2]);
}
