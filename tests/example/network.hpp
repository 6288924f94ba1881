#pragma once

#include <string>

#include <armnn/ArmNN.hpp>

inline constexpr unsigned classes = 16;

/// A chain of layers: input, sigmoid_0 and so on, softmax, output.
inline armnn::INetworkPtr make_network(int activations, const std::string& softmax_name = "softmax") {
  armnn::INetworkPtr network = armnn::INetwork::Create();
  armnn::IConnectableLayer* last = network->AddInputLayer(0, "input");
  const auto append = [&last](armnn::IConnectableLayer* layer) {
    last->GetOutputSlot(0).SetTensorInfo({armnn::TensorShape({1, classes}), armnn::DataType::Float32});
    last->GetOutputSlot(0).Connect(layer->GetInputSlot(0));
    last = layer;
  };
  for (int i = 0; i < activations; ++i)
    append(network->AddActivationLayer({}, ("sigmoid_" + std::to_string(i)).c_str()));
  append(network->AddSoftmaxLayer({}, softmax_name.c_str()));
  append(network->AddOutputLayer(0, "output"));
  return network;
}

inline armnn::ConstTensor input_tensor(const armnn::TensorInfo& info, const void* data) {
#if ARMNN_MAJOR_VERSION >= 27  // Required since 21.11.
  armnn::TensorInfo constant = info;
  constant.SetConstant();
  return {constant, data};
#else
  return {info, data};
#endif
}
