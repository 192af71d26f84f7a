% while (x > 1) x = x % 2 ? 3*x + 1 : x / 2; assert(x != 1);
%
% Which inputs can fail is Collatz's problem, so a search for an exact answer goes on.

init(X).
loop(X) :- init(X).
loop(H) :- loop(2*H), H > 0.
loop(3*X + 1) :- loop(X), X > 1, X = 2*_ + 1.
false :- loop(1).
safe :- loop(X), X < 1.
