% if (flag) held = 1; while (n > 0) n--; if (flag) held--; assert(held == 0);
%
% expect optimal
% safe: Flag =\= 0 ; Held = 0
% unsafe: Flag = 0, Held =\= 0

init(Flag, Held, N).
loop(F, 1, N) :- init(F, _, N), F =\= 0.
loop(0, H, N) :- init(0, H, N).
loop(F, H, N - 1) :- loop(F, H, N), N > 0.
done(H - 1) :- loop(F, H, N), N =< 0, F =\= 0.
done(H) :- loop(0, H, N), N =< 0.
false :- done(H), H =\= 0.
safe :- done(0).
