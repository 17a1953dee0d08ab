CHECK(equal(tx_gather(chain, make_float2(1.0f, 1.0f), 0), make_float4(4.0f, 5.0f, 1.0f, 0.0f)));
CHECK(tx_load(chain, make_int2(3, 2)).x == 11.0f && tx_load_level(chain, make_int2(1, 1), 1).x == 100.0f);
CHECK(tx_load(chain, make_int2(4, 0)).x == 0.0f && tx_load_level(chain, make_int2(0, 0), 3).x == 0.0f);
CHECK(tx_fetch(chain, make_int2(4, 0)).x == 7.0f && tx_border(chain).x == 7.0f);
CHECK(tx_levels(chain) == 3 && equal(tx_size(chain), make_int3(4, 4, 1)));
CHECK(equal(tx_level_size(chain, 1), make_int3(2, 2, 1)) && equal(tx_level_size(chain, 3), make_int3(0)));

CHECK(equal(tx_load_int(ring, 5), make_int4(-5, 0, 0, 1)) && tx_fetch(ring, -1).x == -15.0f);
CHECK(tx_load_bytes(ring, 1).x == 0xffff && tx_nearest_bytes(ring, 18.5f, 0.0f).x == 0xfffe);
CHECK(tx_load_uint(box, make_int3(3)).x == 63);
CHECK(equal(tx_load_run(box, make_int3(0, 1, 0)), make_uint4(0x07060504u, 0, 0, 0)));
CHECK(tx_load(cubes, make_int3(1, 1, 10)).x == 10.0f && equal(tx_size(cubes), make_int3(2, 2, 12)));
