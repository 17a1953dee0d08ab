CHECK(tiny == -3 && word == 65535 && wide == -5000000000 && equal(tint, make_float3(1.0f, 2.0f, 3.0f)));
CHECK(equal(tx_mul(matrix, make_float4(tint, 1.0f)), make_float3(18.0f, 46.0f, 74.0f)));
CHECK(scene.flags.w == 4 && scene.weights.at[4] == 5.0f && scene.rays.at[1].id == 11);
CHECK(equal(scene.rays.at[1].direction, make_float3(-11.0f, 0.5f, 1.0f)) && pair.at[1] == 0x10000000000);

CHECK(COUNT == -2 && MASK == 0xffffffffu && GAIN == 0.1f && gained(10.0f) == 1.0f);
#if COUNT == -2
CHECK(tx_size(lights).x == 3 && equal(tx_get(lights, 2), make_float3(7.0f, 8.0f, 9.0f)));
#endif
CHECK(equal(tx_get(lights, 3), make_float3(0.0f)) && equal(tx_get(lights, -1), make_float3(0.0f)));
CHECK(brightest(lights) == 9.0f);

// `box` is the 2×3×2 view at (1, 1, 1) of a volume that holds x + 4y + 16z.
CHECK(equal(tx_size(box), make_int3(2, 3, 2)) && tx_get(box, make_int3(1, 2, 1)) == 46);
CHECK(tx_get(box, make_int2(1, 1)) == 26 && tx_get(box, 0) == 21 && tx_get(box, 9u) == 42);
CHECK(tx_get(box, (tx_i64)11) == 46 && tx_get(box, (tx_u64)2) == 25);
CHECK(tx_get(box, 12) == 0 && tx_get(box, -1) == 0 && tx_get(box, make_int3(2, 0, 0)) == 0);
CHECK(tx_get(box, (tx_i64)1 << 32) == 0 && tx_get(box, make_int3(0, -1, 1)) == 0);

reverse(tx_env, rays, reversed, tx_id.x);
CHECK(tx_get(reversed, tx_id).id == tx_id.x + 100 && tx_get(rays, 5).direction.z == 0.0f);
tx_set(reversed, -1, scene.rays.at[0]);
tx_set(reversed, make_int2(0, 1), scene.rays.at[0]);
tx_set(reversed, tx_extent.x, scene.rays.at[0]);
