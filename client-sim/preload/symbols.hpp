#pragma once

// The functions of Arm NN that this library wraps or calls. Most are in no installed header, so they are named as the
// linker knows them. They are macros because an assembler name must be a literal.

#include <array>

#include <armnn/Version.hpp>

#if ARMNN_MAJOR_VERSION >= 29  // 22.05 moved the profiling code.
#define GATORD_PROFILING "_ZN3arm4pipe"
#else
#define GATORD_PROFILING "_ZN5armnn9profiling"
#endif

#if __SIZEOF_SIZE_T__ == 8
#define GATORD_SIZE_T "m"
#else
#define GATORD_SIZE_T "j"
#endif

#define GATORD_CREATE_RUNTIME "_ZN5armnn8IRuntime9CreateRawERKNS0_15CreationOptionsE"
#define GATORD_DESTROY_RUNTIME "_ZN5armnn8IRuntime7DestroyEPS0_"
#define GATORD_STOP_SERVICE GATORD_PROFILING "16ProfilingService4StopEv"
#define GATORD_START_CAPTURES GATORD_PROFILING "22PeriodicCounterCapture5StartEv"
#define GATORD_STOP_CAPTURES GATORD_PROFILING "22PeriodicCounterCapture4StopEv"
#define GATORD_CONSTRUCT_MANAGER GATORD_PROFILING "13BufferManagerC1Ejj"
#define GATORD_RESERVE_BUFFER GATORD_PROFILING "13BufferManager7ReserveEjRj"
#define GATORD_DISCARD_BUFFERS GATORD_PROFILING "13BufferManager5ResetEv"
#define GATORD_NEXT_PACKET GATORD_PROFILING "13BufferManager17GetReadableBufferEv"
#define GATORD_WAKE_SEND_THREAD GATORD_PROFILING "13BufferManager13FlushReadListEv"
#define GATORD_COMMIT_TIMELINE GATORD_PROFILING "18SendTimelinePacket6CommitEv"
#define GATORD_DELETE_TIMELINE_WRITER GATORD_PROFILING "18SendTimelinePacketD0Ev"
#define GATORD_WRITE_SOCKET "_ZN3arm4pipe5WriteEiPKv" GATORD_SIZE_T
#define GATORD_READ_SOCKET "_ZN3arm4pipe4ReadEiPv" GATORD_SIZE_T
#define GATORD_POLL_SOCKET "_ZN3arm4pipe4PollEP6pollfdmi"
#define GATORD_CONTROL_SOCKET "_ZN3arm4pipe5IoctlEimPv"
#define GATORD_CLOSE_SOCKET "_ZN3arm4pipe5CloseEi"

namespace gatord::preload {

inline constexpr std::array all_symbols{
    GATORD_CREATE_RUNTIME,   GATORD_DESTROY_RUNTIME,   GATORD_STOP_SERVICE,           GATORD_START_CAPTURES,
    GATORD_STOP_CAPTURES,    GATORD_CONSTRUCT_MANAGER, GATORD_RESERVE_BUFFER,         GATORD_NEXT_PACKET,
    GATORD_WAKE_SEND_THREAD, GATORD_COMMIT_TIMELINE,   GATORD_DELETE_TIMELINE_WRITER, GATORD_WRITE_SOCKET,
    GATORD_READ_SOCKET,      GATORD_POLL_SOCKET,       GATORD_CONTROL_SOCKET,         GATORD_CLOSE_SOCKET,
    GATORD_DISCARD_BUFFERS};

}  // namespace gatord::preload
