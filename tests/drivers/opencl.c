// A layer over the system's OpenCL loader, which counts references and fails calls on request.

#include "ledger.h"

// OpenCL's functions take at most 14 arguments, all integers or pointers. On 64-bit Linux each has a
// register or stack slot of its own, so one signature forwards them all.
typedef uintptr_t Word;
#define EACH(f) f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7), f(8), f(9), f(10), f(11), f(12), f(13)
#define PARAMETER(n) Word a##n
#define ARGUMENT(n) a##n
#define ELEMENT(n) arguments[n]
typedef Word (*Function)(EACH(PARAMETER));

static void* loader;
__attribute__((constructor)) static void load(void) { loader = dlopen("libOpenCL.so.1", RTLD_NOW); }

static Word call_runtime(const char* name, const Word* arguments) {
    return ((Function)dlsym(loader, name))(EACH(ELEMENT));
}

#include "opencl_disguise.h"

// By a marker, because rusticl's `clFinish` does not wait for commands that have been flushed.
static void finish(Word queue) {
    Word marker;
    if ((int)forward("clEnqueueMarkerWithWaitList", (Word[14]){queue, 0, 0, (Word)&marker})) return;
    forward("clWaitForEvents", (Word[14]){1, (Word)&marker});
    forward("clReleaseEvent", (Word[14]){marker});
}

// Checks the kind of the first argument, if it has one, and tells whether the call is to fail.
static int begin(const char* name, const char* kind, Word first) {
    LOCKED;
    calling = name;
    if (kind) find(first, kind);
    int status = fault();
    // A device that is lost has stopped working.
    for (Handle* handle = handles; status && is_lost() && handle; handle = handle->next)
        if (!strcmp(handle->kind, "queue")) finish(handle->id);
    return status;
}

static Word note(Word id, const char* kind) {
    LOCKED;
    if (id) add(id, kind);
    return id;
}

#define CALLS(name, on)                                                                     \
    int name(EACH(PARAMETER)) {                                                             \
        return begin(__func__, on, a0) ?: (int)forward(__func__, (Word[]){EACH(ARGUMENT)}); \
    }

// `status` is the argument that takes the status.
#define CREATES(name, on, kind, status)                                 \
    Word name(EACH(PARAMETER)) {                                        \
        if ((*(int*)status = begin(__func__, on, a0))) return 0;        \
        return note(forward(__func__, (Word[]){EACH(ARGUMENT)}), kind); \
    }

// `event` is the argument that takes the event.
#define QUEUES(name, event)                                                                            \
    int name(EACH(PARAMETER)) {                                                                        \
        int status = begin(__func__, "queue", a0) ?: (int)forward(__func__, (Word[]){EACH(ARGUMENT)}); \
        if (!status && event) note(*(Word*)event, "event");                                            \
        return status;                                                                                 \
    }

// The reference goes even if the call fails, since nobody could tell whether to try again.
#define RELEASES(name, kind)                                     \
    int name(Word id) {                                          \
        int status = begin(__func__, kind, id);                  \
        {                                                        \
            LOCKED;                                              \
            release(find(id, kind));                             \
        }                                                        \
        return (int)forward(__func__, (Word[14]){id}) ?: status; \
    }

#define RETAINS(name, kind)                                                               \
    int name(Word id) {                                                                   \
        int status = begin(__func__, kind, id) ?: (int)forward(__func__, (Word[14]){id}); \
        LOCKED;                                                                           \
        return find(id, kind)->references += !status, status;                             \
    }

CALLS(clGetPlatformIDs, 0)
CALLS(clGetPlatformInfo, 0)
CALLS(clGetDeviceIDs, 0)
CALLS(clGetDeviceInfo, 0)
CALLS(clGetKernelWorkGroupInfo, "kernel")
CALLS(clGetSupportedImageFormats, "context")
CALLS(clGetMemObjectInfo, "memory")
CALLS(clGetImageInfo, "memory")
CALLS(clGetSamplerInfo, "sampler")
CALLS(clGetCommandQueueInfo, "queue")
CALLS(clBuildProgram, "program")
CALLS(clGetProgramInfo, "program")
CALLS(clGetProgramBuildInfo, "program")
CALLS(clSetKernelArg, "kernel")
CALLS(clFlush, "queue")
CALLS(clFinish, "queue")
CALLS(clWaitForEvents, 0)
CALLS(clGetEventInfo, "event")
CALLS(clGetEventProfilingInfo, "event")

CREATES(clCreateContext, 0, "context", a5)
CREATES(clCreateCommandQueue, "context", "queue", a3)
CREATES(clCreateBuffer, "context", "memory", a4)
CREATES(clCreateSubBuffer, "memory", "memory", a4)
CREATES(clCreateImage, "context", "memory", a5)
CREATES(clCreateSampler, "context", "sampler", a4)
CREATES(clCreateProgramWithSource, "context", "program", a4)
CREATES(clCreateProgramWithBinary, "context", "program", a6)
CREATES(clCreateKernel, "program", "kernel", a2)

QUEUES(clEnqueueReadBuffer, a8)
QUEUES(clEnqueueWriteBuffer, a8)
QUEUES(clEnqueueCopyBuffer, a8)
QUEUES(clEnqueueFillBuffer, a8)
QUEUES(clEnqueueReadBufferRect, a13)
QUEUES(clEnqueueWriteBufferRect, a13)
QUEUES(clEnqueueCopyBufferRect, a12)
QUEUES(clEnqueueReadImage, a10)
QUEUES(clEnqueueWriteImage, a10)
QUEUES(clEnqueueCopyImage, a8)
QUEUES(clEnqueueCopyImageToBuffer, a8)
QUEUES(clEnqueueCopyBufferToImage, a8)
QUEUES(clEnqueueUnmapMemObject, a5)
QUEUES(clEnqueueNDRangeKernel, a8)
QUEUES(clEnqueueMarkerWithWaitList, a3)
QUEUES(clEnqueueBarrierWithWaitList, a3)

RETAINS(clRetainContext, "context")
RETAINS(clRetainCommandQueue, "queue")
RETAINS(clRetainMemObject, "memory")

RELEASES(clReleaseContext, "context")
RELEASES(clReleaseCommandQueue, "queue")
RELEASES(clReleaseMemObject, "memory")
RELEASES(clReleaseSampler, "sampler")
RELEASES(clReleaseProgram, "program")
RELEASES(clReleaseKernel, "kernel")
RELEASES(clReleaseEvent, "event")

Word clEnqueueMapBuffer(EACH(PARAMETER)) {
    if ((*(int*)a9 = begin(__func__, "queue", a0))) return 0;
    Word start = forward(__func__, (Word[]){EACH(ARGUMENT)});
    if (start && a8) note(*(Word*)a8, "event");
    return start;
}

// Imports, which no CPU runtime has: the memory is new, and semaphores order nothing. As the extensions say,
// a descriptor is closed only on success.

static Word imported(Word id, const char* kind, int descriptor) {
    if (id) require(!close(descriptor), "was given a descriptor that is not open");
    return note(id, kind);
}

Word clCreateBufferWithProperties(Word context, Word* properties, Word flags, Word size, Word host,
                                  int* status) {
    if ((*status = begin(__func__, "context", context))) return 0;
    Word made = forward("clCreateBuffer", (Word[14]){context, flags, size, host, (Word)status});
    return imported(made, "memory", properties[1]);
}

Word clCreateImageWithProperties(Word context, Word* properties, Word flags, Word format, Word desc,
                                 Word host, int* status) {
    if ((*status = begin(__func__, "context", context))) return 0;
    Word made = forward("clCreateImage", (Word[14]){context, flags, format, desc, host, (Word)status});
    return imported(made, "memory", properties[1]);
}

Word clCreateSemaphoreWithPropertiesKHR(Word context, Word* properties, int* status) {
    static Word semaphores;
    if ((*status = begin(__func__, "context", context))) return 0;
    return imported(++semaphores, "semaphore", properties[3]);
}

int clReleaseSemaphoreKHR(Word id) {
    int status = begin(__func__, "semaphore", id);
    LOCKED;
    return release(find(id, "semaphore")), status;
}

#define TAKES(name, kind) \
    int name(Word queue, unsigned count, Word* objects) { return begin(__func__, kind, *objects); }
TAKES(clEnqueueWaitSemaphoresKHR, "semaphore")
TAKES(clEnqueueSignalSemaphoresKHR, "semaphore")

int clEnqueueAcquireExternalMemObjectsKHR(Word queue, unsigned count, Word* objects) {
    int status = begin(__func__, "queue", queue);
    LOCKED;
    for (unsigned i = 0; i < count; i++) find(objects[i], "memory")->is_acquired |= !status;
    return status;
}

// Trying counts, since nothing more can be done for a lost context.
int clEnqueueReleaseExternalMemObjectsKHR(Word queue, unsigned count, Word* objects) {
    int status = begin(__func__, "queue", queue);
    LOCKED;
    for (unsigned i = 0; i < count; i++) find(objects[i], "memory")->is_acquired = 0;
    return status;
}

void* clGetExtensionFunctionAddressForPlatform(Word platform, const char* name) {
    return dlsym(dlopen(getenv("OPENCL_DYLIB_PATH"), RTLD_NOW), name);
}
