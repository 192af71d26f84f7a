; The numbers of the clauses that disjunctions split into are part of the format.
(set-logic HORN)
(declare-fun p (Int) Bool)
(declare-fun q (Real Bool (_ BitVec 4)) Bool)
(assert (and (p 1) (q 0.5 true #xa)))
(assert (forall ((x Int) (r Real) (w (_ BitVec 4)))
  (=> (and (or (p (- x 9)) (q r false w) (p (- x 1))) (or (p 7) (q r true w)) (< x 4)) (p x))))
(assert (not (p 3)))
(check-sat)
