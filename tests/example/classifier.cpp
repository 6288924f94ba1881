#include "classifier.hpp"

#include <array>
#include <chrono>
#include <stdexcept>
#include <thread>

#include "network.hpp"

namespace {

armnn::IRuntimePtr make_runtime(const Classifier::Options& options) {
  armnn::IRuntime::CreationOptions creation;
  creation.m_ProfilingOptions.m_EnableProfiling = true;
  creation.m_ProfilingOptions.m_TimelineEnabled = options.timeline;
  creation.m_ProfilingOptions.m_OutgoingCaptureFile = options.capture_file;
  return armnn::IRuntime::Create(creation);
}

}  // namespace

struct Classifier::State {
  armnn::IRuntimePtr runtime;
  armnn::NetworkId network = 0;
};

Classifier::Classifier(const Options& options) : state_(std::make_unique<State>(State{make_runtime(options)})) {
  auto optimized =
      armnn::Optimize(*make_network(options.activations), {armnn::Compute::CpuRef}, state_->runtime->GetDeviceSpec());
  if (state_->runtime->LoadNetwork(state_->network, std::move(optimized)) != armnn::Status::Success)
    throw std::runtime_error("cannot load the network");
}

Classifier::~Classifier() = default;

void Classifier::infer(int times) {
  armnn::IRuntime& runtime = *state_->runtime;
  std::array<float, classes> input{};
  std::array<float, classes> output{};
  for (int i = 0; i < times; ++i) {
    runtime.EnqueueWorkload(state_->network,
                            {{0, input_tensor(runtime.GetInputTensorInfo(state_->network, 0), input.data())}},
                            {{0, armnn::Tensor(runtime.GetOutputTensorInfo(state_->network, 0), output.data())}});
    // Arm NN throws BufferExhaustion if inferences outrun its own send thread.
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}
