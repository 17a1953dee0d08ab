// Names that follow from `Launch::reals`: REAL is the type that blends, and COORDINATE the type of positions.

#define REAL4 TX_JOIN(REAL, 4)
#define COORDINATE4 TX_JOIN(COORDINATE, 4)
#define POSITION TX_JOIN(tx_position_, COORDINATE)
#define POSITIONS TX_JOIN(tx_positions_, COORDINATE)

// The function of that name for one of the two, such as `tx_read_float`.
#define IN_REAL(name) TX_JOIN(name##_, REAL)
#define IN_COORDINATE(name) TX_JOIN(name##_, COORDINATE)
