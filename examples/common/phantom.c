// A soft body with three organs and a hollow, inside a dense coil.
const float radius = 0.5f * tx_extent.x;
const float3 p = (convert_float3(tx_id) + 0.5f) / radius - 1.0f;

// How much of the voxel is inside a surface at this signed distance. Edges are three voxels wide.
#define INSIDE(distance) smoothstep(-1.5f, 1.5f, -(distance)*radius)
#define BALL(x, y, z, size) INSIDE(distance(p, make_float3(x, y, z)) - (size))

const float turns = p.z / 0.36f - atan2(p.y, p.x) / (2.0f * M_PI_F);
const float from_axis = length(tx_xy(p)) - 0.56f * sqrt(fmax(1.0f - 1.5f * p.z * p.z, 0.0f));
const float coil =
    length(make_float3(from_axis, 0.36f * (turns - rint(turns)), fmax(fabs(p.z) - 0.62f, 0.0f)));

float value = 0.25f * INSIDE(0.75f * (length(p / make_float3(0.8f, 0.72f, 0.9f)) - 1.0f));
value = mix(value, 0.55f, BALL(0.14f, 0.02f, 0.08f, 0.24f));
value = mix(value, 0.55f, BALL(-0.16f, -0.04f, -0.26f, 0.17f));
value = mix(value, 0.55f, BALL(-0.1f, 0.05f, 0.42f, 0.11f));
value = mix(value, 0.0f, BALL(-0.25f, 0.1f, 0.06f, 0.12f));
tx_store(cube, tx_id, mix(value, 1.0f, INSIDE(coil - 0.06f)));
