// A layer over the system's OpenCL loader, which counts references and fails calls on request.

#include <dlfcn.h>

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

static Word forward(const char* name, const Word* arguments) {
    return ((Function)dlsym(loader, name))(EACH(ELEMENT));
}

// Checks the kind of the first argument, if it has one, and tells whether the call is to fail.
static int begin(const char* name, const char* kind, Word first) {
    LOCKED;
    calling = name;
    if (kind) find(first, kind);
    int status = fault();
    // A device that is lost has stopped working.
    for (Handle* handle = handles; status && is_lost() && handle; handle = handle->next)
        if (!strcmp(handle->kind, "queue")) forward("clFinish", (Word[14]){handle->id});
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

CALLS(clGetPlatformIDs, 0)
CALLS(clGetPlatformInfo, 0)
CALLS(clGetDeviceIDs, 0)
CALLS(clGetSupportedImageFormats, "context")
CALLS(clGetMemObjectInfo, "memory")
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

// Every device passes for a GPU, so that transfers are pinned and staged as they are on one.
int clGetDeviceInfo(Word device, unsigned name, Word size, uint64_t* value, Word written) {
    enum { DEVICE_TYPE = 0x1000, GPU = 4 };
    int status =
        begin(__func__, 0, 0) ?: (int)forward(__func__, (Word[14]){device, name, size, (Word)value, written});
    if (!status && value && name == DEVICE_TYPE) *value = GPU;
    return status;
}
