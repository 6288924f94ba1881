// An ordinary Arm NN application for the tests: profiling is off, and it never pauses between inferences.
//
//   plain_app [inferences=N] [layers=N | model=FILE] [loads=N] [threads=N] [runtimes=N] [pause=1] [fork=N] [end=HOW]
//             [name=TEXT] [again=WHEN] [rows=N] [wide=N] [profile=FILE]
//
// `profile` turns on Arm NN's own profiler, with the graph where the release has it, and appends its JSON to the file.
// With `rows`, each of the layers is a pooling whose work grows with that number. The one that `wide` names,
// from 0, has a window of 49 by 49 in place of 3 by 3.
// `name` is that of the softmax layer. Each thread runs the inferences on a network of its own. `pause` prints
// "paused" and reads a line before them. `fork` makes a child that ends at once (1), or first does the same work with
// its parent's runtime (2).
// HOW is `destroy`, `static` (the runtime goes after main), `leak`, `_exit`, `pthread_exit` or `SYS_exit`.
// `again` does the work once more:
//   at-exit     in an exit handler that was there before the runtime
//   joined      on a thread that such a handler starts and joins
//   after-main  on a thread that outlives the main one
//   endlessly   without end, on threads that nobody joins
//   beside      on a thread with a runtime of its own, a little late
// SIGUSR1 has a handler that calls exit. It prints what its stopwatch saw.

#include <pthread.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <armnnTfLiteParser/ITfLiteParser.hpp>
#include <chrono>
#include <climits>
#include <csignal>
#include <fstream>
#include <future>
#include <iostream>
#include <map>
#include <thread>
#include <tuple>
#include <vector>

#include <armnn/Version.hpp>

#include "tests/example/network.hpp"

namespace {

std::map<std::string, std::string> settings{{"inferences", "1"}, {"layers", "2"},     {"model", ""},  {"loads", "1"},
                                            {"threads", "1"},    {"runtimes", "1"},   {"pause", "0"}, {"fork", "0"},
                                            {"end", "destroy"},  {"name", "softmax"}, {"again", ""},  {"rows", "0"},
                                            {"profile", ""},     {"wide", "-1"}};

int number(const std::string& name) { return std::stoi(settings.at(name)); }

struct Model {
  armnn::INetworkPtr network;
  armnn::LayerBindingId input = 0;
  armnn::LayerBindingId output = 0;
};

armnn::Pooling2dDescriptor make_pooling(unsigned padding) {
  armnn::Pooling2dDescriptor pooling;
  pooling.m_PoolType = armnn::PoolingAlgorithm::Average;
  pooling.m_PoolWidth = pooling.m_PoolHeight = 2 * padding + 1;
  pooling.m_PadLeft = pooling.m_PadRight = pooling.m_PadTop = pooling.m_PadBottom = padding;
  pooling.m_StrideX = pooling.m_StrideY = 1;
  return pooling;
}

armnn::INetworkPtr make_poolings(int count, unsigned rows) {
  const armnn::TensorInfo tensor({1, 16, rows, 64}, armnn::DataType::Float32);
  armnn::INetworkPtr network = armnn::INetwork::Create();
  armnn::IConnectableLayer* last = network->AddInputLayer(0, "input");
  for (int i = 0; i <= count; ++i) {
    const armnn::Pooling2dDescriptor pooling = make_pooling(i == number("wide") ? 24 : 1);
    armnn::IConnectableLayer* next = i < count
                                         ? network->AddPooling2dLayer(pooling, ("pool" + std::to_string(i)).c_str())
                                         : network->AddOutputLayer(0, "output");
    last->GetOutputSlot(0).SetTensorInfo(tensor);
    last->GetOutputSlot(0).Connect(next->GetInputSlot(0));
    last = next;
  }
  return network;
}

Model make_model() {
  if (number("rows") > 0) return {make_poolings(number("layers"), static_cast<unsigned>(number("rows")))};
  if (settings.at("model").empty()) return {make_network(number("layers"), settings.at("name"))};
  // The network refers to the parser's copy of the weights.
  static const auto parser = armnnTfLiteParser::ITfLiteParser::Create();
  return {parser->CreateNetworkFromBinaryFile(settings.at("model").c_str()),
          parser->GetNetworkInputBindingInfo(0, parser->GetSubgraphInputTensorNames(0).front()).first,
          parser->GetNetworkOutputBindingInfo(0, parser->GetSubgraphOutputTensorNames(0).front()).first};
}

void infer(armnn::IRuntime& runtime, armnn::NetworkId network, const Model& model, int count) {
  const armnn::TensorInfo input_info = runtime.GetInputTensorInfo(network, model.input);
  const armnn::TensorInfo output_info = runtime.GetOutputTensorInfo(network, model.output);
  const std::vector<char> input(input_info.GetNumBytes());
  std::vector<char> output(output_info.GetNumBytes());
  for (int left = count; left > 0; --left) {
    if (runtime.EnqueueWorkload(network, {{model.input, input_tensor(input_info, input.data())}},
                                {{model.output, armnn::Tensor(output_info, output.data())}}) != armnn::Status::Success)
      throw std::runtime_error("an inference failed");
  }
}

armnn::Status load_for_profiler(armnn::IRuntime& runtime, armnn::NetworkId& network,
                                armnn::IOptimizedNetworkPtr optimized) {
#if ARMNN_MAJOR_VERSION >= 33
  constexpr armnn::MemorySource unset = armnn::MemorySource::Undefined;
  std::string error;
  return runtime.LoadNetwork(network, std::move(optimized), error,
                             {false, unset, unset, true, armnn::ProfilingDetailsMethod::DetailsWithEvents});
#else
  const armnn::Status status = runtime.LoadNetwork(network, std::move(optimized));
  runtime.GetProfiler(network)->EnableProfiling(true);
  return status;
#endif
}

armnn::NetworkId load(armnn::IRuntime& runtime, const Model& model) {
  armnn::NetworkId network = 0;
  auto optimized = armnn::Optimize(*model.network, {armnn::Compute::CpuRef}, runtime.GetDeviceSpec());
  const armnn::Status status = settings.at("profile").empty()
                                   ? runtime.LoadNetwork(network, std::move(optimized))
                                   : load_for_profiler(runtime, network, std::move(optimized));
  if (status != armnn::Status::Success) throw std::runtime_error("cannot load the network");
  return network;
}

void load_and_infer(armnn::IRuntime& runtime) {
  std::map<armnn::NetworkId, Model> networks;
  for (int i = 0; i < number("threads"); ++i) {
    Model model = make_model();
    const armnn::NetworkId network = load(runtime, model);
    networks.emplace(network, std::move(model));
  }
  if (number("pause") != 0) {
    std::cout << "paused\n" << std::flush;
    std::cin.ignore();
  }
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::thread> threads;
  threads.reserve(networks.size());
  for (const auto& [network, model] : networks) {
    if (settings.at("profile").empty()) {
      threads.emplace_back(infer, std::ref(runtime), network, std::cref(model), number("inferences"));
      continue;
    }
    // The profiler sees only the thread that has loaded the network.
    infer(runtime, network, model, number("inferences"));
    std::ofstream file(settings.at("profile"), std::ios::app);
    runtime.GetProfiler(network)->Print(file);
  }
  for (std::thread& thread : threads) thread.join();
  std::cout << "stopwatch " << std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count() << " ns\n"
            << std::flush;
  if (number("loads") == 1) return;
  for (const auto& entry : networks) runtime.UnloadNetwork(entry.first);
}

/// Never destroyed, since it is in use while the process exits.
class LateWork {
 public:
  explicit LateWork(armnn::IRuntime& runtime) : runtime_(runtime), network_(load(runtime, model_)) {}
  void run(int inferences) const { infer(runtime_, network_, model_, inferences); }

 private:
  armnn::IRuntime& runtime_;
  Model model_ = make_model();
  armnn::NetworkId network_;
};

const LateWork* late_work = nullptr;

void work_once_more() { late_work->run(number("inferences")); }

void work_after(pthread_t main_thread) {
  ::pthread_join(main_thread, nullptr);
  // Long enough for a library that wrongly takes this process for ended.
  std::this_thread::sleep_for(std::chrono::milliseconds(1500));
  work_once_more();
}

void arrange_late_work(armnn::IRuntime& runtime, const std::string& when) {
  for (int i = 0; i < number("threads"); ++i) {
    late_work = new LateWork(runtime);
    if (when == "endlessly") std::thread(&LateWork::run, late_work, INT_MAX).detach();
  }
  if (when == "after-main") std::thread(work_after, ::pthread_self()).detach();
}

/// Returns once the thread has its runtime.
std::jthread work_beside() {
  std::promise<void> has_runtime;
  const std::future<void> created = has_runtime.get_future();
  std::jthread thread([has_runtime = std::move(has_runtime)]() mutable {
    const armnn::IRuntimePtr runtime = armnn::IRuntime::Create({});
    has_runtime.set_value();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    load_and_infer(*runtime);
  });
  created.wait();
  return thread;
}

}  // namespace

int main(int argc, char** argv) {
  for (const std::string& word : std::vector<std::string>(argv + 1, argv + argc))
    settings.at(word.substr(0, word.find('='))) = word.substr(word.find('=') + 1);
  std::signal(SIGUSR1, std::exit);  // NOLINT(bugprone-signal-handler): real programs do so.
  const std::string& again = settings.at("again");
  if (again == "at-exit") std::atexit(work_once_more);
  if (again == "joined") std::atexit([] { std::thread(work_once_more).join(); });

  for (int runtimes = number("runtimes"); runtimes > 0; --runtimes) {
    std::jthread other;
    armnn::IRuntimePtr runtime = armnn::IRuntime::Create({});
    for (int loads = number("loads"); loads > 0; --loads) load_and_infer(*runtime);
    if (number("fork") != 0 && ::fork() == 0) {
      if (number("fork") == 2) load_and_infer(*runtime);
      return 0;
    }
    if (int status = 0; ::wait(&status) > 0 && status != 0) return 1;

    if (again == "beside")
      other = work_beside();
    else if (!again.empty())
      arrange_late_work(*runtime, again);

    const std::string& end = settings.at("end");
    if (end == "_exit") ::_exit(0);
    if (end == "SYS_exit") ::syscall(SYS_exit, 3);
    if (end == "leak") std::exit(0);
    if (end == "pthread_exit" && again == "joined") std::ignore = runtime.release();
    if (end == "static" || end == "pthread_exit") static const armnn::IRuntimePtr kept = std::move(runtime);
    if (end == "pthread_exit") ::pthread_exit(nullptr);
  }
}
