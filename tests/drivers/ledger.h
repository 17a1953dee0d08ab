// What both test drivers share: their settings, the call that is to fail, and the list of live handles.
// A call that breaks a rule ends the process, and says why.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The twin of `Ledger` in driver.rs.
struct {
    long countdown;     // The call that takes this from 1 to 0 fails.
    int code;           // Its status.
    int for_good;       // Whether the context is then lost, so that all later calls fail too.
    int is_engine;      // Whether calls are the test's own, which neither fail nor count.
    const char* failed; // Its name.
    long live;          // Handles that have not been released.
    long programs;      // Programs that have been loaded.
    long in_place;      // OpenCL images that have been made on buffers.
    long allocations;   // Calls that ask for a buffer or an image.
    long waits;         // Calls that block until queued work is done.
} ledger;

// A number from the environment, by which a test makes the driver pass for another machine's.
static long setting(const char* name, long otherwise) { return getenv(name) ? atol(getenv(name)) : otherwise; }

// Writes a kernel into the folder `KEEP_SOURCES`, if that is set, with the compiler's options in its first line.
static void keep_source(const char* options, const char* source) {
    if (!getenv("KEEP_SOURCES")) return;
    uint64_t hash = 0;
    for (const char* c = source; *c; c++) hash = (hash ^ *c) * 0x100000001b3;
    char path[4096];
    snprintf(path, sizeof path, "%s/%016lx.c", getenv("KEEP_SOURCES"), hash);
    FILE* file = fopen(path, "w");
    if (!file || fprintf(file, "// %s\n%s", options, source) < 0 || fclose(file)) perror(path), abort();
}

// The bytes that `malloc` has given out.
size_t heap(void) { return mallinfo2().uordblks + mallinfo2().hblkhd; }

typedef struct Handle {
    struct Handle* next;
    uintptr_t id;
    const char* kind;
    long references;
    int is_acquired; // Whether OpenCL has it from Vulkan.
    // The rest is for CUDA alone.
    char* data;
    size_t bytes, pitches[2];
    uint64_t details[5];    // An array's descriptor, an allocation's number, or a stream's last work.
    uintptr_t parent;       // What it must not outlive.
    uintptr_t stream, mark; // Its last use. For a stream, `mark` is how far it is known to have got.
} Handle;

static Handle* handles;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static __thread const char* calling;

static void unlock(int* unused) { pthread_mutex_unlock(&mutex); }
// Holds the lock to the end of the block.
#define LOCKED __attribute__((cleanup(unlock))) int locked = (calling = __func__, pthread_mutex_lock(&mutex))

static void require(int holds, const char* complaint) {
    if (holds) return;
    fprintf(stderr, "%s %s (the call made to fail: %s)\n", calling, complaint, ledger.failed ?: "none");
    for (Handle* handle = handles; handle; handle = handle->next)
        fprintf(stderr, "alive: %s\n", handle->kind);
    abort();
}

static int is_lost(void) { return ledger.failed && ledger.for_good; }

static int is_calling(const char* part) { return strstr(calling, part) != NULL; }

// The status that this call must fail with, or 0.
static int fault(void) {
    if (ledger.is_engine) return 0;
    ledger.allocations += is_calling("cuMemAlloc") || is_calling("Array3DCreate") || is_calling("ArrayCreate") ||
                          is_calling("clCreateBuffer") || is_calling("clCreateImage");
    ledger.waits += is_calling("Synchronize") || is_calling("clFinish") || is_calling("clWaitForEvents");
    if (is_lost()) return ledger.code;
    if (ledger.countdown == 0 || --ledger.countdown > 0) return 0;
    ledger.failed = calling;
    return ledger.code;
}

static Handle* lookup(uintptr_t id) {
    Handle* handle = handles;
    while (handle && handle->id != id) handle = handle->next;
    return handle;
}

static Handle* find(uintptr_t id, const char* kind) {
    Handle* handle = lookup(id);
    require(handle && !strcmp(handle->kind, kind), "was given a handle that is not alive");
    return handle;
}

static Handle* add(uintptr_t id, const char* kind) {
    Handle* handle = malloc(sizeof *handle);
    *handle = (Handle){.next = handles, .id = id, .kind = kind, .references = 1};
    ledger.live++;
    return handles = handle;
}

static void release(Handle* handle) {
    if (--handle->references > 0) return;
    require(!handle->is_acquired, "released imported memory that was still acquired");
    Handle** link = &handles;
    while (*link != handle) link = &(*link)->next;
    *link = handle->next;
    ledger.live--;
    free(handle->data);
    free(handle);
}
