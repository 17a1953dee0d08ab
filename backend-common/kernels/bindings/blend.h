// From the taps of source `$` to a value, or to the bits of the texel that a filter picks.

// The weight of a tap. An axis that the source lacks is never summed along.
#define WEIGHT(axis, i) taps->on[(axis) % DIMENSIONS].weights[i]
#define TAPS_ON(axis, count) ((axis) < DIMENSIONS ? (count) : 1)

// The border of the four channels from one on. Those after the fourth take the fourth's.
TX_FN REAL4 tx_border_from_$(const tx_state* s, int channel) {
#if DOUBLES
    const double4 border = make_double4(as_double(s->exact_border[0]), as_double(s->exact_border[1]),
                                        as_double(s->exact_border[2]), as_double(s->exact_border[3]));
#else
    const float4 border = TX_FLOAT4(s->border);
#endif
    return channel == 0 ? border : IN_REAL(tx_all)(border.w);
}

// The same as the bits of an integer source.
TX_FN tx_u64 tx_border_bits_$(const tx_state* s, int channel) {
    const tx_u64* all = s->exact_border;
    const tx_u64 bits = channel == 0 ? all[0] : channel == 1 ? all[1] : channel == 2 ? all[2] : all[3];
#if DOUBLES
    return tx_encode_scalar(SCALAR, as_double(bits), false);
#else
    return bits;
#endif
}

TX_FN REAL4 tx_tap_to_value_$(const tx_state* s, REAL4 tap) {
    const float4 units = tx_units_$(s);
    const REAL color = tx_divide((REAL)1, (REAL)units.x);
    return tap * TX_JOIN(make_, REAL4)(color, color, color, tx_divide((REAL)1, (REAL)units.w));
}

TX_FN REAL tx_alpha_$(const tx_state* s, REAL4 v) { return CHANNELS == 2 ? v.y : v.w; }

// Colour from one, and alpha from the other.
TX_FN REAL4 tx_with_alpha_$(const tx_state* s, REAL4 color, REAL4 alpha) {
    return TX_JOIN(make_, REAL4)(color.x, CHANNELS == 2 ? alpha.y : color.y, color.z, alpha.w);
}

// Multiplies colour by alpha, if the pass asks for that. Both have its gain, which colour must not get twice.
TX_FN REAL4 tx_times_alpha_$(const tx_state* s, REAL4 v, tx_pass pass) {
    const REAL alpha = tx_alpha_$(s, v) * (pass.gain == 1.0f ? 1.0f : 1 / TX_HEADROOM);
    return STRAIGHT_ALPHA && pass.by_alpha ? tx_with_alpha_$(s, v * alpha, v) : v;
}

// A stored tap as a pass sums it. A spline's coefficients have been multiplied by alpha already.
TX_FN REAL4 tx_by_alpha_$(const tx_state* s, REAL4 tap, tx_pass pass) {
    return PREMULTIPLIED ? tap : tx_times_alpha_$(s, tap, pass);
}

TX_FN REAL4 tx_border_tap_$(const tx_state* s, tx_part part, tx_pass pass) {
    const REAL4 units = TX_JOIN(convert_, REAL4)(tx_units_$(s));
    return tx_times_alpha_$(s, tx_border_from_$(s, part.channel) * units * (REAL)pass.gain, pass);
}

// The nested ordered sum, in the least code.
TX_FN REAL4 tx_sum_$(SOURCE, tx_level level, tx_part part, const tx_taps_$* taps, tx_pass pass) {
    const int count = tx_tap_count(taps->filter);
    const REAL4 border = tx_border_tap_$(s, part, pass), nothing = IN_REAL(tx_all)(-0.0f);
    REAL4 box = nothing;
    TX_ROLLED
    for (int k = 0; k < TAPS_ON(2, count); ++k) {
        REAL4 plane = nothing;
        TX_ROLLED
        for (int j = 0; j < TAPS_ON(1, count); ++j) {
            REAL4 line = nothing;
            TX_ROLLED
            for (int i = 0; i < count; ++i) {
                const REAL4 tap =
                    tx_tap_$(source, level, part, tx_texel_of_$(taps, i, j, k), (REAL)pass.gain);
                const bool beyond = tx_is_beyond_$(taps, i, j, k);
                line = tx_blend(WEIGHT(0, i), beyond ? border : tx_by_alpha_$(s, tap, pass), line);
            }
            plane = DIMENSIONS > 1 ? tx_blend(WEIGHT(1, j), line, plane) : line;
        }
        box = DIMENSIONS > 2 ? tx_blend(WEIGHT(2, k), plane, box) : plane;
    }
    return box;
}

#if QUICK
// Where the quick sum loads a tap from. It needs no address mode where the image's sampler clamps at no cost.
TX_FN int3 tx_quick_texel_$(const tx_taps_$* taps, int i, int j, int k) {
    if (!LOADS_CLAMP) return tx_texel_of_$(taps, i, j, k);
    return make_int3(taps->on[0].first + i, DIMENSIONS > 1 ? taps->on[1 % DIMENSIONS].first + j : 0,
                     DIMENSIONS > 2 ? taps->on[2 % DIMENSIONS].first + k : 0);
}

// The same sum with no gain, and with all loads in flight together.
//
// A hopeful pass does not skip weights of zero, as a branch on each would hold the loads apart. That is wrong
// only if it lets in a tap that is not finite, or changes the sign of a zero. Either way it gives no finite
// number.
TX_FN REAL4 tx_quick_sum_$(SOURCE, tx_level level, tx_part part, const tx_taps_$* taps, tx_pass pass) {
    const int count = tx_tap_count(taps->filter);
    const bool hopeful = pass.hopeful && !tx_is_derivative(taps->orders);
    // Taps beyond a border of zeros can lose their weights instead of their values.
    const bool weightless = hopeful && ZERO_BORDER;
    // Where no sum is fragile, none is -0.
    const REAL4 border = tx_border_tap_$(s, part, pass),
                nothing = IN_REAL(tx_all)(hopeful && !FRAGILE ? 0.0f : -0.0f);
#if DENORMAL_TAPS
#define TAP_OF(code) tx_as_floats(code)
#else
#define TAP_OF(code) IN_REAL(tx_code_to_tap)(tx_srgb, FORMAT, code)
#endif
#define SCALED(axis, i)                                    \
    (weightless && taps->on[(axis) % DIMENSIONS].beyond[i] \
         ? 0                                               \
         : WEIGHT(axis, i) * tx_denormal_scale(DENORMAL_TAPS, axis))
#define BLEND(axis, i, tap, sum) \
    (hopeful ? fma(IN_REAL(tx_all)(SCALED(axis, i)), tap, sum) : tx_blend(SCALED(axis, i), tap, sum))
    REAL4 box = nothing;
    uint4 seen = make_uint4(0, 0, 0, 0);
    // With a `break`, NVIDIA's OpenCL may not unroll an outer loop. The taps then lie in memory, which takes ten
    // times as long.
    UNROLL_SLICES
    for (int k = 0; k < TAPS_ON(2, TAPS); ++k) {
        if (k >= count) continue;
#if GATHERS
        uint4 squares[TAPS / 2][TAPS / 2];
        TX_UNROLL
        for (int n = 0; n < TAPS * TAPS / 4; ++n) {
            const int i = n % (TAPS / 2) * 2, j = n / (TAPS / 2) * 2;
            if (max(i, j) >= count) break;
            const int3 p = tx_texel_of_$(taps, i, j, k), step = tx_texel_of_$(taps, i + 1, j + 1, k) - p;
            squares[j / 2][i / 2] = tx_square_$(source, tx_in_part_$(part, p), step.x, step.y);
        }
#endif
        REAL4 plane = nothing;
        UNROLL_LINES
        for (int j = 0; j < TAPS_ON(1, TAPS); ++j) {
            if (j >= count) continue;
            REAL4 line = nothing;
            TX_UNROLL
            for (int i = 0; i < TAPS; ++i) {
                if (i >= count) break;
                const int3 p = tx_quick_texel_$(taps, i, j, k);
#if GATHERS
                const uint loaded = tx_component(squares[j / 2][i / 2], j % 2 * 2 + i % 2);
                REAL4 tap = TAP_OF(tx_loaded_code_$(source, make_uint4(loaded, 0, 0, 0)));
#elif DENORMAL_TAPS
                REAL4 tap = TAP_OF(tx_code_$(source, level, tx_in_part_$(part, p)));
#else
                REAL4 tap = tx_tap_$(source, level, part, p, (REAL)1);
#endif
                tap = !weightless && tx_is_beyond_$(taps, i, j, k) ? border : tx_by_alpha_$(s, tap, pass);
                seen |= tx_summary(tap);
                line = BLEND(0, i, tap, line);
            }
            plane = DIMENSIONS > 1 ? BLEND(1, j, line, plane) : line;
        }
        box = DIMENSIONS > 2 ? BLEND(2, k, plane, box) : plane;
    }
#undef BLEND
#undef SCALED
#undef TAP_OF
    // Only a product below zero can make a -0.
    const bool negative_weights = ALONE || taps->filter.kind == TX_KEYS;
    return hopeful && FRAGILE ? tx_unless_zero(box, seen & (negative_weights ? ~0u : 1u << 31)) : box;
}
#endif

#if LABELS
// The label whose taps weigh the most, and the lowest of those that tie. The weights are integers, so a tie
// is one in any order. A tap of no weight can never win, as some other has more.
TX_FN tx_bits4 tx_vote_$(SOURCE, tx_level level, tx_part part, const tx_taps_$* taps) {
    tx_bits4 labels[1 << DIMENSIONS], winners = {{0, 0, 0, 0}};
    UNROLL_TAPS
    for (int n = 0; n < 1 << DIMENSIONS; ++n)
        labels[n] = tx_bits_$(source, level, part, tx_texel_of_$(taps, n & 1, n >> 1 & 1, n >> 2));
    UNROLL_TAPS
    for (int lane = 0; lane < 4; ++lane) {
        if (lane >= CHANNELS) break;
        tx_u64 own[1 << DIMENSIONS], weights[1 << DIMENSIONS];
        bool alike = true;
        UNROLL_TAPS
        for (int n = 0; n < 1 << DIMENSIONS; ++n) {
            const bool beyond = tx_is_beyond_$(taps, n & 1, n >> 1 & 1, n >> 2);
            own[n] = beyond ? tx_border_bits_$(s, part.channel + lane) : labels[n].at[lane];
            alike &= own[n] == own[0];
        }
        winners.at[lane] = own[0];
        if (alike) continue;

        UNROLL_TAPS
        for (int n = 0; n < 1 << DIMENSIONS; ++n) {
            weights[n] = 1;
            UNROLL_TAPS
            for (int axis = 0; axis < DIMENSIONS; ++axis) {
                const uint second = (uint)rint(WEIGHT(axis, 1) * (1 << 21));
                weights[n] *= n >> axis & 1 ? second : (1 << 21) - second;
            }
        }
        winners.at[lane] = tx_elect(SCALAR, 1 << DIMENSIONS, own, weights);
    }
    return winners;
}
#endif

// The bits that the nearest or the label filter picks. They mean nothing if the sample is the border.
TX_FN tx_bits4 tx_pick_$(SOURCE, tx_level level, tx_part part, const tx_taps_$* taps) {
#if LABELS
    if (taps->filter.kind == TX_LABEL) return tx_vote_$(source, level, part, taps);
#endif
    return tx_bits_$(source, level, part, tx_texel_of_$(taps, 0, 0, 0));
}

// One pass of the sample or its derivative, with the channels that the source lacks still to be set.
TX_FN REAL4 tx_blend_taps_$(SOURCE, tx_level level, tx_part part, const tx_taps_$* taps, tx_pass pass) {
    const bool derivative = tx_is_derivative(taps->orders);
    const int highest = max(max(taps->orders.x, taps->orders.y), taps->orders.z);
    REAL4 border = tx_times_alpha_$(s, tx_border_from_$(s, part.channel) * (REAL)pass.gain, pass);
    if (derivative) border = IN_REAL(tx_all)(0);
    // A branch would keep the loads of one sample from overlapping those of the next, so few taps are not
    // worth one.
    if (highest >= tx_tap_count(taps->filter) || (TAPS > 2 && taps->is_border)) return border;
#if LABELS
    if (taps->filter.kind == TX_LABEL)
        return taps->is_border ? border : IN_REAL(tx_decode)(SCALAR, tx_vote_$(source, level, part, taps));
#endif
#if QUICK
    REAL4 sum = pass.quick ? tx_quick_sum_$(source, level, part, taps, pass)
                           : tx_sum_$(source, level, part, taps, pass);
#else
    REAL4 sum = tx_sum_$(source, level, part, taps, pass);
#endif
    sum = tx_tap_to_value_$(s, sum);
    if (STRAIGHT_ALPHA && pass.by_alpha)
        sum = tx_with_alpha_$(s, sum * tx_alpha_$(s, tx_tap_to_value_$(s, IN_REAL(tx_all)(1))), sum);
    TX_UNROLL
    for (int axis = 0; axis < DIMENSIONS; ++axis)
        for (int n = 0; n < tx_component(taps->orders, axis); ++n) sum *= taps->on[axis].slope;
    return taps->is_border ? border : sum;
}

// A sample is done in one pass, unless that is not finite or meets nothing but transparency. So the first is
// quick and hopeful, and `tx_settle_$` says whether it will do. If not, or if there is no quick pass, the
// sample starts again:
//
//     tx_passes_$ passes = tx_first_pass_$(s);
//     TX_ROLLED
//     while (!tx_end_pass_$(s, &passes, SAMPLE(passes.next), may_fail)) {}

TX_FN tx_pass tx_quick_pass_$(const tx_state* s) {
    const tx_pass pass = {true, false, true, 1.0f};
    return pass;
}

TX_FN tx_pass tx_hopeful_pass_$(const tx_state* s) {
    const tx_pass pass = {true, true, true, 1.0f};
    return pass;
}

// Divides colour by alpha, if there is any.
TX_FN bool tx_straighten_$(const tx_state* s, REAL4* v) {
    const REAL alpha = tx_alpha_$(s, *v);
    if (!(alpha > 0)) return false;
    const REAL4 color =
        TX_JOIN(make_, REAL4)(tx_divide(v->x, alpha), tx_divide(v->y, alpha), tx_divide(v->z, alpha), 0);
    *v = tx_with_alpha_$(s, color, *v);
    return true;
}

TX_FN bool tx_settle_$(const tx_state* s, REAL4* value, bool may_fail) {
    if (FRAGILE && may_fail && !tx_is_finite(*value, CHANNELS)) return false;
    return !STRAIGHT_ALPHA || tx_straighten_$(s, value);
}

typedef struct {
    tx_pass next;
    REAL4 value;
} tx_passes_$;

TX_FN tx_passes_$ tx_first_pass_$(const tx_state* s) {
    const tx_passes_$ passes = {{false, false, true, 1.0f}, IN_REAL(tx_all)(0)};
    return passes;
}

// Takes the result of a pass, and says whether `value` is now the sample.
TX_FN bool tx_end_pass_$(const tx_state* s, tx_passes_$* passes, REAL4 result, bool may_fail) {
    if (FRAGILE && may_fail) {
        const bool again = passes->next.gain == 1.0f && !tx_is_finite(result, CHANNELS);
        if (passes->next.gain != 1.0f) result = tx_after_overflow(passes->value, result);
        passes->next.gain = again ? TX_HEADROOM : 1.0f;
        passes->value = result;
        if (again) return false;
    }
    passes->value = result;
    if (!STRAIGHT_ALPHA || !passes->next.by_alpha || tx_straighten_$(s, &passes->value)) return true;
    // With no alpha, the colour is that of a plain sample. A spline's has been lost.
    passes->value = tx_with_alpha_$(s, IN_REAL(tx_all)(0), result);
    passes->next.by_alpha = false;
    return PREMULTIPLIED;
}

// The sample of some taps in level 0: by the quick pass alone, which may not settle it, and in any case.
TX_FN bool tx_try_taps_$(SOURCE, tx_part part, const tx_taps_$* taps, REAL4* value) {
    // Callers store it in any case, and a compiler may drop a path on which it is undefined.
    *value = IN_REAL(tx_all)(0);
    if (!QUICK || (STRAIGHT_ALPHA && taps->is_border)) return false;
    *value = tx_blend_taps_$(source, tx_level_$(s, 0), part, taps, tx_hopeful_pass_$(s));
    return tx_settle_$(s, value, true) | taps->is_border;
}

TX_FN REAL4 tx_sample_taps_$(SOURCE, tx_part part, const tx_taps_$* taps) {
    if (STRAIGHT_ALPHA && taps->is_border) return tx_border_from_$(s, 0);
    tx_passes_$ passes = tx_first_pass_$(s);
    TX_ROLLED
    while (!tx_end_pass_$(s, &passes, tx_blend_taps_$(source, tx_level_$(s, 0), part, taps, passes.next),
                          true)) {
    }
    return passes.value;
}

// The value of a stored texel.
TX_FN REAL4 tx_value_$(SOURCE, tx_part part, int3 p) {
    return tx_tap_to_value_$(s, tx_tap_$(source, tx_level_$(s, 0), part, p, (REAL)1));
}

#undef TAPS_ON
#undef WEIGHT
