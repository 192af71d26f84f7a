% while (lo < hi) { lo++; hi--; } assert(lo - hi <= 1);
%
% expect optimal
% safe: Lo =< Hi + 1
% unsafe: Lo > Hi + 1

init(Lo, Hi).
loop(L, H) :- init(L, H).
loop(L + 1, H - 1) :- loop(L, H), L < H.
false :- loop(L, H), L - H > 1.
safe :- loop(L, H), L >= H, L - H =< 1.
