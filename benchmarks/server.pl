% for (;;) { assert(queue <= 8); if (* && queue < 8) queue++; else if (queue > 0) queue--; }
%
% The program never exits, so there is no `safe` clause.
%
% expect exact
% safe: Queue =< 8
% unsafe: Queue > 8

init(Queue).
loop(Q) :- init(Q).
loop(Q + 1) :- loop(Q), Q < 8.
loop(Q - 1) :- loop(Q), Q > 0, Q =< 8.
false :- loop(Q), Q > 8.
