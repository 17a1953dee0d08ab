// The sources' widths count from 1, and each holds its width. None is sampled, which rusticl takes minutes
// to compile for so many.
#define WIDTH(source) tx_size(source).x
CHECK(WIDTH(a) == 1 && WIDTH(b) == 2 && WIDTH(c) == 3 && WIDTH(d) == 4 && WIDTH(e) == 5 && WIDTH(f) == 6);
CHECK(WIDTH(g) == 7 && WIDTH(h) == 8 && WIDTH(i) == 9 && WIDTH(j) == 10 && WIDTH(k) == 11);
CHECK(WIDTH(l) == 12 && WIDTH(m) == 13 && WIDTH(n) == 14 && tx_load(n, 13).x == 14.0f);
CHECK(WIDTH(tx_entry(rest, 1)) == 15 && tx_get(words, 2) == 9);
CHECK(tiny == -3 && equal(tint, make_float3(1.0f, 2.0f, 3.0f)) && wide == -5000000000);
