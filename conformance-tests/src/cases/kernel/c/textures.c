// `chain` is 4×4: level 0 holds x + 4y, level 1 holds 100 and level 2 holds 200. Its border is 7.
const float2 p = make_float2(2.0f, 1.5f), dx = make_float2(2.0f, 0.0f), dy = make_float2(0.0f, 1.0f);
CHECK(equal(tx_sample(chain, p), make_float4(5.5f, 0.0f, 0.0f, 1.0f)));
CHECK(tx_sample_lod(chain, make_float2(2.0f), 1.5f).x == 150.0f);
CHECK(tx_lod(chain, p, dx, dy) == 1.0f && tx_sample_grad(chain, p, dx, dy).x == 100.0f);
CHECK(equal(tx_gather(chain, make_float2(1.0f, 1.0f), 0), make_float4(4.0f, 5.0f, 1.0f, 0.0f)));
CHECK(tx_derivative(chain, p, 1).x == 4.0f && tx_derivative(chain, p, -1).x == 0.0f);
CHECK(equal(tx_gradient_lod(chain, p, 1.0f), make_float3(0.0f)));
CHECK(tx_load(chain, make_int2(3, 2)).x == 11.0f && tx_load_level(chain, make_int2(1, 1), 1).x == 100.0f);
CHECK(tx_load(chain, make_int2(4, 0)).x == 0.0f && tx_load_level(chain, make_int2(0, 0), 3).x == 0.0f);
CHECK(tx_fetch(chain, make_int2(4, 0)).x == 7.0f && tx_border(chain).x == 7.0f);
CHECK(tx_levels(chain) == 3 && equal(tx_size(chain), make_int3(4, 4, 1)));
CHECK(equal(tx_level_size(chain, 1), make_int3(2, 2, 1)) && equal(tx_level_size(chain, 3), make_int3(0)));

// `flat` is a 4×4 view of 16-bit integers that hold −x − 4y, and repeats.
CHECK(red(tx_env, chain, p) == 5.5f && red(tx_env, flat, p + 4.0f) == -5.5f);
CHECK(equal(tx_load_int(flat, make_int2(1, 1), 0), make_int4(-5, 0, 0, 1)));
CHECK(tx_fetch(flat, make_int2(-1, 0)).x == -3.0f && tx_load_bytes(flat, 1, 0).x == 0xffff);
CHECK(tx_nearest_bytes(flat, make_float2(6.5f, 0.5f), 0.0f).x == 0xfffe);

// `box` is 4×4×4 bytes that hold x + 4y + 16z.
const float3 q = make_float3(1.0f, 2.0f, 3.0f), none = make_float3(0.0f), dz = make_float3(0.0f, 0.0f, 4.0f);
CHECK(tx_sample_grad3(box, q, none, none, dz).x == 46.5f && tx_lod3(box, q, none, none, dz) == 2.0f);
CHECK(equal(tx_gradient(box, q), make_float3(1.0f, 4.0f, 16.0f)) && width(tx_env, box) == 4);
CHECK(tx_load_uint(box, make_int3(3), 0).x == 63);
CHECK(equal(tx_load_run(box, make_int3(0, 1, 0)), make_uint4(0x07060504u, 0, 0, 0)));

// Face f of layer l of `cubes` holds 6l + f.
CHECK(tx_sample(cubes, make_float4(0.1f, -2.0f, 0.3f, 1.0f)).x == 9.0f);
CHECK(tx_load(cubes, make_int3(1, 1, 10)).x == 10.0f && equal(tx_size(cubes), make_int3(2, 2, 12)));

CHECK(equal(tx_size(bytes), make_int3(8, 1, 1)));
put(tx_env, bytes, 0, make_float4(-1.0f, 0.5f, 2.0f, NAN));
tx_store(bytes, 1, 0.2f);
tx_store(bytes, make_int2(2, 0), make_float2(0.2f, 0.4f));
tx_store_bytes(bytes, 3, make_uint4(0x04030201u, 0, 0, 0));
tx_store_run(bytes, 1, make_uint4(5, 6, 7, 8));
tx_store(bytes, 8, 1.0f);
tx_store(bytes, make_int2(0, -1), 1.0f);
tx_store_int(shorts, 0, make_int2(-40000, 123));
tx_store_uint(shorts, 1, 0xffffffffu);
tx_store(shorts, 2, make_float3(2.5f, -3.5f, 9.0f));
