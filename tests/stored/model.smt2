; Fills an array, so the model has a quantifier. The last clause splits into several.
(set-logic HORN)
(declare-fun fill ((Array Int Int) Int) Bool)
(declare-fun never (Int) Bool)
(assert (forall ((a (Array Int Int))) (fill a 0)))
(assert (forall ((a (Array Int Int)) (i Int)) (=> (fill a i) (fill (store a i 7) (+ i 1)))))
(assert (forall ((a (Array Int Int)) (i Int) (k Int))
  (=> (and (or (never k) (and (fill a i) (<= 0 k) (< k i))) (distinct (select a k) 7)) false)))
(check-sat)
