// Times the application's calls of Optimize and LoadNetwork.

#include <array>
#include <ctime>

#include "client-sim/preload/armnn.hpp"
#include "client-sim/preload/original.hpp"
#include "client-sim/preload/session.hpp"
#include "client-sim/preload/signals.hpp"

// The three overloads of LoadNetwork. Each adds a parameter.
#define GATORD_LOAD "11LoadNetworkERiSt10unique_ptrINS_17IOptimizedNetworkEPFvPS3_EE"
#define GATORD_LOAD_WITH_MESSAGE GATORD_LOAD "RNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
#define GATORD_LOAD_WITH_PROPERTIES GATORD_LOAD_WITH_MESSAGE "RKNS_18INetworkPropertiesE"

#define GATORD_OPTIMIZE(network, options)                                                                  \
  "_ZN5armnn8OptimizeERKNS_" network "ERKSt6vectorINS_9BackendIdESaIS4_EERKNS_11IDeviceSpecERKNS_" options \
  "ENS_8OptionalIRS3_INSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESaISL_EEEE"

namespace gatord::preload {
namespace {

// Every argument is one word, and those that an overload lacks are passed on unread.
using LoadNetwork = int(void* runtime, void*, void*, void*, void*);
using Optimize = Owner(void*, void*, void* device_spec, void*, void*);

std::array<LoadNetwork*, 3> virtual_loads;
const void* (*get_device_spec)(void*);

thread_local int running_stopwatches = 0;

/// One overload calls the next, so only the outermost counts.
class Stopwatch {
 public:
  Stopwatch() { ++running_stopwatches; }
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() { --running_stopwatches; }

  void report(Mark::Kind kind, const std::function<bool(const Session&)>& is_for) const {
    const std::chrono::nanoseconds time = now() - start_;
    const InsideHook inside;
    const SessionPointer session = running_stopwatches == 1 ? find_session(is_for) : nullptr;
    if (!session || session->inherited) return;
    session->marker.add({kind, static_cast<std::uint64_t>(time.count())});
    note_work(*session);
    if (kind == Mark::loading && session->awaits_first_load.exchange(false)) session->notify();
  }

 private:
  /// The clock of Arm NN's timestamps, from which `compare` can take out preemption.
  static std::chrono::nanoseconds now() {
    timespec time{};
    ::clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }

  std::chrono::nanoseconds start_ = now();
};

int timed_load(LoadNetwork* load, void* runtime, void* id, void* network, void* message, void* properties) {
  constexpr int success = 0;
  const Stopwatch stopwatch;
  const int status = load(runtime, id, network, message, properties);
  if (status == success) stopwatch.report(Mark::loading, [&](const Session& one) { return one.runtime == runtime; });
  return status;
}

Owner timed_optimize(Optimize* optimize, void* a, void* b, void* device_spec, void* d, void* e) {
  const Stopwatch stopwatch;
  Owner network = optimize(a, b, device_spec, d, e);
  if (network) stopwatch.report(Mark::optimizing, [&](const Session& one) { return one.device_spec == device_spec; });
  return network;
}

template <std::size_t Overload>
int load_virtually(void* runtime, void* id, void* network, void* message, void* properties) {
  return timed_load(virtual_loads[Overload], runtime, id, network, message, properties);
}

}  // namespace

void replace_loading_methods(Armnn& armnn) {
  using Getter = const void*(void*);
  if (armnn.layout() == Armnn::Layout::since_23_08) {
    get_device_spec = reinterpret_cast<Getter*>(armnn.function("_ZNK5armnn8IRuntime13GetDeviceSpecEv"));
    return;
  }
  // In 20.08, IRuntime is an interface. GetDeviceSpec is inline, and known by its neighbours.
  const std::string type = "5armnn7Runtime";
  armnn.replace({type, 0, GATORD_LOAD}, load_virtually<0>, virtual_loads[0]);
  armnn.replace({type, 1, GATORD_LOAD_WITH_MESSAGE}, load_virtually<1>, virtual_loads[1]);
  armnn.replace({type, 2, GATORD_LOAD_WITH_PROPERTIES}, load_virtually<2>, virtual_loads[2]);
  armnn.require({type, 6, "13UnloadNetworkEi"});
  armnn.require({type, 8, "11GetProfilerEi", true});
  get_device_spec = reinterpret_cast<Getter*>(*armnn.find({type, 7, {}}));
}

const void* device_spec_of(void* runtime) { return get_device_spec(runtime); }

#define GATORD_TIME_LOAD(name, symbol)                                                            \
  GATORD_EXPORT(symbol, int, name, void* a, void* b, void* c, void* d, void* e) {                 \
    return timed_load(original<LoadNetwork>(symbol, __builtin_return_address(0)), a, b, c, d, e); \
  }
GATORD_TIME_LOAD(load_network, "_ZN5armnn8IRuntime" GATORD_LOAD)
GATORD_TIME_LOAD(load_network_with_message, "_ZN5armnn8IRuntime" GATORD_LOAD_WITH_MESSAGE)
GATORD_TIME_LOAD(load_network_with_properties, "_ZN5armnn8IRuntime" GATORD_LOAD_WITH_PROPERTIES)

#define GATORD_TIME_OPTIMIZE(name, symbol)                                                         \
  GATORD_EXPORT(symbol, Owner, name, void* a, void* b, void* c, void* d, void* e) {                \
    return timed_optimize(original<Optimize>(symbol, __builtin_return_address(0)), a, b, c, d, e); \
  }
GATORD_TIME_OPTIMIZE(optimize_network, GATORD_OPTIMIZE("8INetwork", "16OptimizerOptions"))
GATORD_TIME_OPTIMIZE(optimize_network_opaquely, GATORD_OPTIMIZE("8INetwork", "22OptimizerOptionsOpaque"))

}  // namespace gatord::preload
