% A million steps, through a disjunction of calls.
loop(0).
even(X + 1) :- loop(X), X mod 2 =:= 0.
odd(X + 1) :- loop(X), X mod 2 =:= 1.
loop(X) :- (even(X) ; odd(X)).
false :- loop(1000000).
