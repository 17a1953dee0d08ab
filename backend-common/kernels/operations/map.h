// From a texel of the target to a position in a source with AXES axes: by points, or by a matrix and perhaps
// a field. `src/operations/map.rs` declares all that this takes. Positions count from knots ON_EDGES or not.
//
//     MAP_FOR(m, entry, batch);
//     const mapped_point here = mapped_point_of(tx_env, &m, id);

// The values of MAP.
#define BY_POINTS 0
#define BY_IDENTITY 1
#define BY_EXACT_MATRIX 2
#define BY_ROUNDED_MATRIX 3
// One for each entry, in memory, which says itself whether it is exact.
#define BY_MATRICES 4

// The values of FIELD.
#define NO_FIELD 0
#define DENSE_FIELD 1
#define COARSE_FIELD 2

#if MAP == BY_MATRICES
#define MATRIX_SPACE TX_GLOBAL
#else
#define MATRIX_SPACE
#endif

// What `units` holds for each axis; see `exact/matrix.rs` in core.
#define TO_INDEX_SCALE 0
#define TO_KNOTS_OFFSET 1
#define TO_TEXELS_OFFSET 2
#define OF_INDEX_SCALE 3
#define OF_INDEX_OFFSET 4
#define FIELD_SCALE 5
#define UNIT(m, which, axis) (m)->units[3 * (which) + (axis)]

typedef struct {
    const COORDINATE* units;
    int3 origin;
    int batch;                           // The target's, which points and fields follow.
    MATRIX_SPACE const tx_u64* steps;    // Three rows of four fixed-point numbers.
    MATRIX_SPACE const COORDINATE* rows; // Four rows of four.
    bool is_exact;
    bool is_tame; // Whether it is exact, and its positions need no clamping.
    const tx_u64* coarse_steps;
#if MAP == BY_POINTS
    tx_strided points;
#endif
} map;

// Declares the map `m` of an entry, in a kernel's body.
#define MAP_FOR(m, entry, batch_index)                         \
    map m;                                                     \
    m.units = units.at;                                        \
    m.origin = origin;                                         \
    m.batch = batch_index;                                     \
    m.is_exact = MAP == BY_EXACT_MATRIX || MAP == BY_IDENTITY; \
    m.is_tame = TAME;                                          \
    SET_MATRIX(m, entry);                                      \
    SET_COARSE_STEPS(m)

#if MAP == BY_POINTS
#define SET_MATRIX(m, entry) m.points = tx_part_of(points, m.batch, 0)
#elif MAP == BY_MATRICES
#define SET_MATRIX(m, entry)                                             \
    m.steps = matrices + (tx_i64)min(entry, last_matrix) * MATRIX_WORDS; \
    m.rows = (TX_GLOBAL const COORDINATE*)(m.steps + ROWS_WORD);         \
    m.is_exact = m.steps[EXACT_WORD] != 0;                               \
    m.is_tame = m.steps[TAME_WORD] != 0
#else
#define SET_MATRIX(m, entry) m.steps = steps.at, m.rows = rows.at
#endif

#if FIELD == COARSE_FIELD
#define SET_COARSE_STEPS(m) m.coarse_steps = coarse_steps.at
#else
#define SET_COARSE_STEPS(m)
#endif

// Makes a map one of the kind that nearly all of its batch are, and says whether it was. With that known, a
// kernel's quick code needs no branches for the other kinds.
TX_FN bool make_usual(map* m) {
    if (MAP != BY_MATRICES) return true;
    const bool is_usual = TAME ? m->is_tame : !m->is_exact;
    m->is_exact = m->is_tame = TAME;
    return is_usual;
}

// Where a texel of the target comes from.
typedef struct {
    POSITIONS at;
    bool is_border;   // Whether w is not positive.
    COORDINATE layer; // That of a point in a texture with layers.
} mapped_point;

// The biased indices of an exact matrix, which a thread carries from one texel to the next.
typedef struct {
    fixed on[3];
} cursor;

#define STEP_IN(steps, axis, column) \
    make_fixed((steps)[8 * (axis) + 2 * (column)], (steps)[8 * (axis) + 2 * (column) + 1])
#define ALONG(steps, axis, column, texel, sum) \
    times_plus(STEP_IN(steps, axis, column), tx_component(texel, column), sum)
#define START_IN(steps, axis, on_edges) plus(STEP_IN(steps, axis, 3), bias_of_fixed(on_edges))
#define INDEX_IN(steps, axis, texel, on_edges) \
    ALONG(steps, axis, 0, texel,               \
          ALONG(steps, axis, 1, texel, ALONG(steps, axis, 2, texel, START_IN(steps, axis, on_edges))))

#define HAS_STEPS (MAP == BY_EXACT_MATRIX || MAP == BY_MATRICES)

TX_FN cursor cursor_at(const map* m, int3 id) {
    cursor c = {0};
    TX_UNROLL
    for (int axis = 0; axis < AXES * HAS_STEPS; ++axis)
        c.on[axis] = INDEX_IN(m->steps, axis, id + m->origin, ON_EDGES);
    return c;
}

// Moves it one texel along an axis of the target.
TX_FN void advance(cursor* c, const map* m, int along) {
    TX_UNROLL
    for (int axis = 0; axis < AXES * HAS_STEPS; ++axis)
        c->on[axis] = plus(c->on[axis], STEP_IN(m->steps, axis, along));
}

// A matrix in floats: the coordinate of a texel's centre, and a row's product with that centre.
TX_FN COORDINATE centre_of(const map* m, int3 id, int axis) {
    const COORDINATE index = (COORDINATE)tx_component(id + m->origin, axis);
    return IN_TEXELS ? index + 0.5f
                     : fma(index, UNIT(m, OF_INDEX_SCALE, axis), UNIT(m, OF_INDEX_OFFSET, axis));
}

TX_FN COORDINATE product(const map* m, int row, int3 id, bool of_magnitudes) {
    COORDINATE sum = of_magnitudes ? fabs(m->rows[4 * row + 3]) : m->rows[4 * row + 3];
    TX_UNROLL
    for (int axis = 2; axis >= 0; --axis) {
        const COORDINATE element = m->rows[4 * row + axis], centre = centre_of(m, id, axis);
        sum = of_magnitudes ? fma(fabs(element), fabs(centre), sum) : fma(element, centre, sum);
    }
    return sum;
}

TX_FN COORDINATE w_of(const map* m, int3 id) { return m->is_exact ? 1 : product(m, 3, id, false); }

TX_FN COORDINATE to_texels(const map* m, int axis, COORDINATE coordinate) {
    return IN_TEXELS ? coordinate
                     : fma(coordinate, UNIT(m, TO_INDEX_SCALE, axis), UNIT(m, TO_TEXELS_OFFSET, axis));
}

// Its texel coordinate on an axis. One that is within its own rounding of a centre or an edge is put there.
TX_FN COORDINATE rounded_coordinate(const map* m, int3 id, int axis) {
    const COORDINATE w = w_of(m, id), ratio = tx_divide(product(m, axis, id, false), w);
    const COORDINATE x = to_texels(m, axis, ratio), nearest = rint(x + x) * 0.5f;
    const COORDINATE size = fma(fabs(ratio), product(m, 3, id, true), product(m, axis, id, true));
    const COORDINATE twice_epsilon = sizeof(COORDINATE) == 4 ? 0x1p-22f : 0x1p-51f;
    return fabs(x - nearest) * w <= (size * UNIT(m, TO_INDEX_SCALE, axis)) * twice_epsilon ? nearest : x;
}

#if FIELD
// The field's displacement of a texel that is inside the target, in texels of the source.
TX_FN COORDINATE4 displacement_of(TX_ENV, const map* m, int3 id) {
    const tx_part part = tx_make_part(FIELD_IS_ARRAY ? m->batch : FIELD_HAS_SLICES ? id.z : 0, 0);
#if FIELD == COARSE_FIELD
    const tx_state* s = TX_STATE_OF(field);
    const tx_filter filter = TX_OF(field, tx_filter)(s, 0.0f);
    const tx_level level = TX_OF(field, tx_level)(s, 0);
    POSITIONS at;
    TX_UNROLL
    for (int axis = 0; axis < 3; ++axis)
        at.on[axis] =
            position_of_fixed(INDEX_IN(m->coarse_steps, axis, id + m->origin, tx_on_edges(filter)), false);
    TX_OF(field, tx_taps) taps;
    TX_OF(field, tx_find_taps)(s, level, &at, filter, make_int3(0), &taps);
    const COORDINATE4 d =
        TX_OF(field, tx_blend_taps)(tx_env, s, level, part, &taps, TX_OF(field, tx_quick_pass)(s));
#else
    const COORDINATE4 d = TX_OF(field, tx_value)(TX_SOURCE(field), part, id);
#endif
    return d * TX_JOIN(make_, COORDINATE4)(UNIT(m, FIELD_SCALE, 0), UNIT(m, FIELD_SCALE, 1),
                                           UNIT(m, FIELD_SCALE, 2), 0);
}
#endif

// The position of a point's coordinate. Coordinates other than texel and normalized ones are offset by half
// an axis, which is added apart so that the fraction keeps its bits.
TX_FN POSITION position_of_point(const map* m, int axis, COORDINATE coordinate) {
    const COORDINATE scaled = IN_TEXELS ? coordinate : coordinate * UNIT(m, TO_INDEX_SCALE, axis);
    return FROM_EDGE ? tx_position_of(scaled, ON_EDGES)
                     : tx_moved_from_grid(tx_split(UNIT(m, TO_KNOTS_OFFSET, axis)), scaled);
}

// What the map reads for a texel that is inside the target: its point, or its displacement.
TX_FN COORDINATE4 given_for(TX_ENV, const map* m, int3 id) {
#if MAP == BY_POINTS
    return IN_COORDINATE(tx_read)(m->points, id);
#elif FIELD
    return displacement_of(tx_env, m, id);
#else
    return IN_COORDINATE(tx_all)(0);
#endif
}

// The mapped point of a texel, from its cursor and what is given for it.
TX_FN mapped_point mapped_point_at(const map* m, const cursor* c, int3 id, COORDINATE4 given) {
    mapped_point here;
    here.is_border = MAP != BY_POINTS && !(w_of(m, id) > 0);
    here.layer = 0;
#if MAP == BY_POINTS
    here.layer = tx_component(given, AXES);
    TX_UNROLL
    for (int axis = 0; axis < AXES; ++axis)
        here.at.on[axis] = position_of_point(m, axis, tx_component(given, axis));
#else
    if (m->is_exact) {
        TX_UNROLL
        for (int axis = 0; axis < AXES; ++axis) {
            const POSITION same =
                tx_make_position(tx_component(id + m->origin, axis), IN_COORDINATE(tx_centre)(ON_EDGES));
            here.at.on[axis] = MAP == BY_IDENTITY ? same : position_of_fixed(c->on[axis], m->is_tame);
        }
    } else {
        TX_UNROLL
        for (int axis = 0; axis < AXES; ++axis)
            here.at.on[axis] = tx_position_of(rounded_coordinate(m, id, axis), ON_EDGES);
    }
#endif
#if FIELD
    TX_UNROLL
    for (int axis = 0; axis < AXES; ++axis)
        here.at.on[axis] = MAP == BY_IDENTITY
                               ? tx_moved_from_grid(here.at.on[axis], tx_component(given, axis))
                               : tx_moved(here.at.on[axis], tx_component(given, axis));
#endif
    return here;
}

TX_FN mapped_point mapped_point_of(TX_ENV, const map* m, int3 id) {
    const cursor c = cursor_at(m, id);
    return mapped_point_at(m, &c, id, given_for(tx_env, m, id));
}
