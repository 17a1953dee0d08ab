// A stand-in for CUDA's driver library. It checks calls, bounds and lifetimes, and it copies bytes.
// It runs no kernel, so it says nothing about sampling.
//
// Its settings are `CUDA_VERSION`, `CUDA_GPU` (such as 80 for `sm_80`), `CUDA_GIB`, and some attributes by name.

#include "ledger.h"

typedef uintptr_t Id;
typedef struct {
    size_t size[3];
    unsigned format, channels, flags;
} ArrayDescriptor;
typedef struct {
    unsigned kind;
    Id handle;
} ResourceDesc;
typedef struct {
    size_t origin[3], level;
    unsigned kind;
    Id host, device, array, reserved;
    size_t pitch, height;
} End;
typedef struct {
    End from, to;
    size_t span[3];
} Memcpy3d;

enum { PRIMARY = 1, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, LAYERED_OR_CUBE = 5, GATHER = 8 };
#define MEMORY ((size_t)setting("CUDA_GIB", 1) << 30)
#define VERSION setting("CUDA_VERSION", 12000)
#define GPU setting("CUDA_GPU", 80)
static __thread Id current;
// Numbers handles, so that none is ever reused, and points of streams. Low numbers are default streams.
static Id counter = 0x100;

#define MAY_FAIL \
    LOCKED;      \
    for (int status = fault(); status;) return status
#define IN_CONTEXT \
    MAY_FAIL;      \
    require(current == PRIMARY && lookup(PRIMARY), "was called outside its context")

// Queued work has happened at once, but counts as running until the host has waited for it.
static void use(Handle* handle, Id stream) {
    if (handle->parent) handle = lookup(handle->parent);
    handle->stream = stream, handle->mark = find(stream, "stream")->details[0] = ++counter;
}

// From point `at` on, `stream` follows point `mark` of `other`.
typedef struct Wait {
    struct Wait* next;
    Id stream, at, other, mark;
} Wait;
static Wait* waits;

// Whether a point of a stream comes after a handle's last use.
static int follows(Id stream, Id point, const Handle* handle) {
    Handle* user = lookup(handle->stream);
    if (!user || user->mark >= handle->mark || (stream == user->id && point >= handle->mark)) return 1;
    for (Wait* wait = waits; wait; wait = wait->next)
        if (wait->stream == stream && wait->at <= point && wait->mark >= handle->mark &&
            follows(wait->other, wait->mark, handle))
            return 1;
    return 0;
}

// Notes that the host has waited for a point of a stream, and so for all that it follows.
static void pass(Id id, Id point) {
    Handle* stream = lookup(id);
    if (stream && stream->mark < point) stream->mark = point;
    for (Wait **link = &waits, *wait; (wait = *link);) {
        if (wait->stream != id || wait->at > point) {
            link = &wait->next;
            continue;
        }
        *link = wait->next;
        pass(wait->other, wait->mark);
        free(wait);
        link = &waits;
    }
}

static Handle* around(Id address) {
    Handle* handle = handles;
    while (handle && !(handle->id == (Id)handle->data && address - handle->id < handle->bytes))
        handle = handle->next;
    return handle;
}

static char* reach(Id address, size_t bytes, int on_device, Id stream) {
    Handle* handle = around(address);
    if (!handle && !on_device) return (char*)address;
    require(handle && address + bytes <= handle->id + handle->bytes, "reaches outside an allocation");
    use(handle, stream);
    return (char*)address;
}

// The handle goes even if the call fails, since nobody could tell whether to try again.
static int destroy(Id id, const char* kind) {
    Handle *handle = find(id, kind), *stream = lookup(handle->stream);
    int may_be_busy = is_lost() || !strcmp(kind, "event");
    require(may_be_busy || !stream || stream->mark >= handle->mark, "frees what queued work uses");
    for (Handle *other = handles, *next; other; other = next) {
        next = other->next;
        if (other->parent != id) continue;
        if (!strcmp(other->kind, "array")) {
            release(other);
        } else {
            // Texelle keeps the objects that it has made on an engine's memory.
            require(ledger.is_engine && !strcmp(kind, "memory"), "frees what another handle lies on");
            other->parent = 0;
        }
    }
    release(handle);
    return fault();
}

#define DESTROYS(name, kind)      \
    int name(Id id) {             \
        LOCKED;                   \
        return destroy(id, kind); \
    }
DESTROYS(cuMemFree_v2, "memory")
DESTROYS(cuMemFreeHost, "pinned")
DESTROYS(cuArrayDestroy, "array")
DESTROYS(cuMipmappedArrayDestroy, "chain")
DESTROYS(cuTexObjectDestroy, "texture")
DESTROYS(cuSurfObjectDestroy, "surface")
DESTROYS(cuModuleUnload, "module")
DESTROYS(cuStreamDestroy_v2, "stream")
DESTROYS(cuEventDestroy_v2, "event")

// Devices and contexts

#define ANSWERS(name, parameters, answer) \
    int name parameters {                 \
        MAY_FAIL;                         \
        answer;                           \
        return 0;                         \
    }
ANSWERS(cuInit, (unsigned flags), )
ANSWERS(cuDriverGetVersion, (int* version), *version = VERSION)
ANSWERS(cuDeviceGetCount, (int* count), *count = 1)
ANSWERS(cuDeviceGet, (int* device, int index), *device = index)
ANSWERS(cuDeviceGetName, (char* name, int length, int device), snprintf(name, length, "stand-in"))
ANSWERS(cuDeviceTotalMem_v2, (size_t* bytes, int device), *bytes = MEMORY)
ANSWERS(cuMemGetInfo_v2, (size_t* unused, size_t* total), *unused = *total = MEMORY)

int cuPointerGetAttributes(unsigned count, int* names, uint64_t** values, Id address) {
    enum { TYPE = 2, NUMBER = 7, START = 11, SIZE };
    MAY_FAIL;
    Handle memory = *(around(address) ?: &(Handle){0});
    for (unsigned i = 0; i < count; i++) switch (names[i]) {
        case TYPE: *(unsigned*)values[i] = memory.id != 0; break;
        case NUMBER: *values[i] = memory.details[0]; break;
        case START: *values[i] = memory.id; break;
        case SIZE: *values[i] = memory.bytes; break;
        default: return INVALID_VALUE;
        }
    return 0;
}

int cuGetErrorName(int status, const char** name) { return *name = "CUDA_ERROR_OF_THE_STAND_IN", 0; }
int cuGetErrorString(int status, const char** text) { return cuGetErrorName(status, text); }

int cuDeviceGetAttribute(int* value, int attribute, int device) {
    enum {
        THREADS = 1,
        SHARED_BYTES = 8,
        ALIGNMENT = 14,
        PROCESSORS = 16,
        INTEGRATED = 18,
        CACHE_BYTES = 38,
        GATHER_WIDTH = 45,
        GATHER_HEIGHT,
        PITCH_ALIGNMENT = 51,
        PITCH = 72,
        MAJOR = 75,
        MINOR,
        ATS = 100,
        POOLS = 115
    };
    // cudarc asks for this between retaining the context and owning it, and would leak it on a failure.
    if (attribute == POOLS) return *value = 0;
    MAY_FAIL;
    switch (attribute) {
    case THREADS: *value = 1024; break;
    case ALIGNMENT: *value = 512; break;
    case PITCH_ALIGNMENT: *value = 32; break;
    case PITCH: *value = 1 << 20; break;
    case SHARED_BYTES: *value = 48 << 10; break;
    case PROCESSORS: *value = setting("CUDA_PROCESSORS", 108); break;
    case CACHE_BYTES: *value = setting("CUDA_CACHE_MIB", 40) << 20; break;
    case GATHER_WIDTH:
    case GATHER_HEIGHT: *value = setting("CUDA_GATHER_SIDE", 16384); break;
    case MAJOR: *value = GPU / 10; break;
    case MINOR: *value = GPU % 10; break;
    case INTEGRATED:
    case ATS: *value = 0; break;
    default: *value = 16384;
    }
    return 0;
}

int cuDevicePrimaryCtxRetain(Id* context, int device) {
    MAY_FAIL;
    Handle* known = lookup(*context = PRIMARY);
    if (known)
        known->references++;
    else
        add(PRIMARY, "context");
    return 0;
}

int cuDevicePrimaryCtxRelease_v2(int device) {
    LOCKED;
    require(find(PRIMARY, "context")->references > 1 || ledger.live == 1,
            "comes before the context's handles");
    return destroy(PRIMARY, "context");
}

// These two only touch the thread's own state, and go on working when a context is lost.
int cuCtxGetCurrent(Id* context) {
    LOCKED;
    return (ledger.for_good ? 0 : fault()) ?: (*context = current, 0);
}

int cuCtxSetCurrent(Id context) {
    LOCKED;
    return (ledger.for_good ? 0 : fault()) ?: (current = context, 0);
}

int cuCtxSynchronize(void) {
    IN_CONTEXT;
    for (Handle* handle = handles; handle; handle = handle->next)
        if (!strcmp(handle->kind, "stream")) pass(handle->id, counter);
    return 0;
}

// Memory

// New memory is not zero, so that a missing clear shows.
static char* junk(size_t bytes) {
    void* data = 0;
    return bytes > MEMORY || posix_memalign(&data, 512, bytes) ? 0 : memset(data, 0xa5, bytes);
}

static int allocate(Id* address, size_t bytes, const char* kind) {
    require(bytes > 0, "was asked for no bytes");
    char* data = junk(bytes);
    if (!data) return OUT_OF_MEMORY;
    Handle* handle = add(*address = (Id)data, kind);
    handle->data = data, handle->bytes = bytes, handle->details[0] = ++counter;
    return 0;
}

int cuMemAlloc_v2(Id* address, size_t bytes) {
    IN_CONTEXT;
    return allocate(address, bytes, "memory");
}

int cuMemHostAlloc(Id* address, size_t bytes, unsigned flags) {
    IN_CONTEXT;
    return allocate(address, bytes, "pinned");
}

static int add_array(const ArrayDescriptor* desc, unsigned level, Id chain) {
    size_t size[3];
    for (int axis = 0; axis < 3; axis++)
        size[axis] = desc->size[axis] >> (axis == 2 && desc->flags & LAYERED_OR_CUBE ? 0 : level) ?: 1;
    unsigned format = desc->format;
    size_t unit =
        desc->channels * (format >= 0x10 ? format / 8 : 1 << (format >= 8 ? format - 8 : format - 1));
    size_t side = setting("CUDA_GATHER_SIDE", 16384);
    require(!(desc->flags & GATHER) || (size[0] <= side && size[1] <= side), "is over the limit for gathers");
    if (format >= 0x91) {
        require(VERSION >= 11050, "was given BCn, which came with CUDA 11.5");
        int is_bc1_or_bc4 = format <= 0x92 || format == 0x97 || format == 0x98;
        unit = is_bc1_or_bc4 ? 8 : 16, size[0] = (size[0] + 3) / 4, size[1] = (size[1] + 3) / 4;
    }
    size_t row = unit * size[0], slice = row * size[1];
    char* data = junk(slice * size[2]);
    if (!data) return OUT_OF_MEMORY;
    Handle* array = add(++counter, "array");
    array->data = data, array->bytes = slice * size[2], array->parent = chain;
    array->pitches[0] = row, array->pitches[1] = slice;
    *(ArrayDescriptor*)array->details = *desc;
    return 0;
}

int cuArray3DCreate_v2(Id* array, const ArrayDescriptor* desc) {
    IN_CONTEXT;
    return add_array(desc, 0, 0) ?: (*array = counter, 0);
}

// Its levels have the numbers after its own. The first is the largest, so it alone can be refused.
static int add_chain(Id* chain, const ArrayDescriptor* desc, unsigned levels) {
    *chain = ++counter;
    for (unsigned level = 0; level < levels; level++)
        if (add_array(desc, level, *chain)) return OUT_OF_MEMORY;
    return add(*chain, "chain"), 0;
}

int cuMipmappedArrayCreate(Id* chain, const ArrayDescriptor* desc, unsigned levels) {
    IN_CONTEXT;
    return add_chain(chain, desc, levels);
}

int cuMipmappedArrayGetLevel(Id* array, Id chain, unsigned level) {
    IN_CONTEXT;
    Handle* found = lookup(find(chain, "chain")->id + 1 + level);
    return found && found->parent == chain && found->data ? (*array = found->id, 0) : INVALID_VALUE;
}

static int add_object(Id* object, const ResourceDesc* of, const char* kind) {
    Handle* under = of->kind < 2 ? find(of->handle, of->kind ? "chain" : "array") : around(of->handle);
    require(under && (of->kind < 2 || of->handle % 512 == 0), "was given a bad pointer");
    add(*object = ++counter, kind)->parent = under->parent ?: under->id;
    return 0;
}

int cuTexObjectCreate(Id* object, const ResourceDesc* of, const unsigned* desc, const void* view) {
    enum { FLAGS = 4, SEAMLESS = 64 };
    IN_CONTEXT;
    require(!(desc[FLAGS] & SEAMLESS) || VERSION >= 11060, "was given a seamless cube, which came with CUDA 11.6");
    return add_object(object, of, "texture");
}

int cuSurfObjectCreate(Id* object, const ResourceDesc* of) {
    IN_CONTEXT;
    return add_object(object, of, "surface");
}

// Copies

int cuMemsetD8Async(Id to, unsigned char value, size_t bytes, Id stream) {
    IN_CONTEXT;
    return memset(reach(to, bytes, 1, stream), value, bytes), 0;
}

#define COPIES(name, from_device, to_device)                                                                \
    int name(Id to, Id from, size_t bytes, Id stream) {                                                     \
        IN_CONTEXT;                                                                                         \
        return memcpy(reach(to, bytes, to_device, stream), reach(from, bytes, from_device, stream), bytes), \
               0;                                                                                           \
    }
COPIES(cuMemcpyHtoDAsync_v2, 0, 1)
COPIES(cuMemcpyDtoHAsync_v2, 1, 0)
COPIES(cuMemcpyDtoDAsync_v2, 1, 1)

static char* row_of(const End* end, size_t bytes, size_t y, size_t z, Id stream) {
    enum { HOST = 1, DEVICE, ARRAY };
    size_t x = end->origin[0];
    y += end->origin[1], z += end->origin[2];
    if (end->kind != ARRAY) {
        require(bytes <= end->pitch && y < end->height, "was given a box over its pitches");
        Id start = end->kind == HOST ? end->host : end->device;
        return reach(start + x + (y + z * end->height) * end->pitch, bytes, end->kind == DEVICE, stream);
    }
    Handle* array = find(end->array, "array");
    size_t row = array->pitches[0], slice = array->pitches[1];
    require(x + bytes <= row && y * row < slice && z * slice < array->bytes, "reaches outside an array");
    use(array, stream);
    return array->data + x + y * row + z * slice;
}

int cuMemcpy3DAsync_v2(const Memcpy3d* copy, Id stream) {
    IN_CONTEXT;
    size_t bytes = copy->span[0];
    for (size_t z = 0; z < copy->span[2]; z++)
        for (size_t y = 0; y < copy->span[1]; y++)
            memcpy(row_of(&copy->to, bytes, y, z, stream), row_of(&copy->from, bytes, y, z, stream), bytes);
    return 0;
}

#include "nvrtc.h"

// Kernels, streams and events

#define DOES(name, parameters, work) \
    int name parameters {            \
        IN_CONTEXT;                  \
        work;                        \
        return 0;                    \
    }
DOES(cuModuleLoadData, (Id * module, const char* image),
     (require(loads(image), "was given code that it cannot run"), add(*module = ++counter, "module"),
      ledger.programs++))
DOES(cuFuncGetAttribute, (int* threads, int attribute, Id function),
     (find(function, "module"), *threads = setting("CUDA_KERNEL_THREADS", 1024)))
DOES(cuModuleGetFunction, (Id * function, Id module, const char* name),
     *function = find(module, "module")->id)
DOES(cuStreamCreate, (Id * stream, unsigned flags), add(*stream = ++counter, "stream"))
DOES(cuStreamSynchronize, (Id stream), pass(find(stream, "stream")->id, counter))
DOES(cuStreamIsCapturing, (Id stream, int* state), (find(stream, "stream"), *state = 0))
DOES(cuEventCreate, (Id * event, unsigned flags), add(*event = ++counter, "event"))
DOES(cuEventRecord, (Id event, Id stream), use(find(event, "event"), stream))
DOES(cuEventElapsedTime, (float* time, Id a, Id b), (find(a, "event"), find(b, "event"), *time = 1))

DOES(cuEventSynchronize, (Id event), pass(find(event, "event")->stream, lookup(event)->mark))
DOES(cuEventQuery, (Id event), pass(find(event, "event")->stream, lookup(event)->mark))

int cuStreamWaitEvent(Id stream, Id id, unsigned flags) {
    IN_CONTEXT;
    Handle* event = find(id, "event");
    Wait* wait = malloc(sizeof *wait);
    *wait = (Wait){waits, find(stream, "stream")->id, ++counter, event->stream, event->mark};
    return waits = wait, 0;
}

int cuStreamQuery(Id id) {
    enum { NOT_READY = 600 };
    IN_CONTEXT;
    Handle* stream = find(id, "stream");
    return stream->mark < stream->details[0] ? NOT_READY : 0;
}

int cuLaunchKernel(Id function, unsigned x, unsigned y, unsigned z, unsigned i, unsigned j, unsigned k,
                   unsigned shared, Id stream, void** parameters, void** extra) {
    IN_CONTEXT;
    require(x && y && z && y <= 65535 && z <= 65535 && i * j * k - 1 < 1024 && k <= 64,
            "was given a bad grid");
    require(i * j * k <= setting("CUDA_KERNEL_THREADS", 1024), "was given more threads than the kernel allows");
    use(find(function, "module"), stream);
    return 0;
}

#include "cuda_interop.h"
