#include "server/ingest/profiler/graph.hpp"

#include <fmt/format.h>

#include "gatord/protocol/problem.hpp"
#include "support/error.hpp"
#include "support/text/text.hpp"

namespace gatord::ingest::profiler {
namespace {

mock::Tensor tensor_of(const Node& node, const Node& entry) {
  mock::Tensor tensor{.type = std::string(node.text("DataType"))};
  const std::string_view text = node.text("Shape");
  bool is_shape = text.starts_with('[') && text.ends_with(']');
  if (is_shape && text.size() > 2) {
    for (const std::string_view part : support::split(text.substr(1, text.size() - 2), ',')) {
      const auto size = support::parse_integer<std::uint64_t>(support::trim(part));
      is_shape = is_shape && size;
      tensor.shape.push_back(size.value_or(0));
    }
  }
  if (is_shape) return tensor;
  throw support::Error(fmt::format("{} of GUID {} in the graph has the shape {}, and not one such as [1,8,8,3]",
                                   protocol::excerpt(node.key), protocol::excerpt(entry.text("GUID")),
                                   protocol::excerpt(text)));
}

/// Every weight is used once at each place of the output, or of the input if the convolution is transposed.
std::uint64_t multiply_adds_of(const mock::LayerDetails& details, bool are_channels_first) {
  const std::vector<mock::Tensor>& side = details.kind.starts_with("Transpose") ? details.inputs : details.outputs;
  if (!details.weights || side.empty()) return 0;
  std::vector<std::uint64_t> factors = side.front().shape;
  if (factors.size() < (are_channels_first ? 2U : 1U)) return 0;
  factors.erase(are_channels_first ? factors.begin() + 1 : factors.end() - 1);
  factors.insert(factors.end(), details.weights->shape.begin(), details.weights->shape.end());
  std::uint64_t product = 1;
  for (const std::uint64_t factor : factors) {
    if (__builtin_mul_overflow(product, factor, &product)) return 0;
  }
  return product;
}

}  // namespace

void add_graph_entry(const Node& entry, mock::LayerDetails& details) {
  for (const Node& node : entry.children) {
    if (node.key.starts_with("Input ")) details.inputs.push_back(tensor_of(node, entry));
    if (node.key.starts_with("Output ")) details.outputs.push_back(tensor_of(node, entry));
    if (node.key.starts_with("Weights")) details.weights = tensor_of(node, entry);
  }
  const bool has_weights =
      details.kind.find("Convolution") != std::string::npos || details.kind.starts_with("FullyConnected");
  if (!has_weights) return;
  // Later releases have the weights and the bias as further inputs.
  if (details.inputs.size() > 1) {
    details.weights = details.inputs[1];
    details.inputs.resize(1);
  }
  details.multiply_adds = multiply_adds_of(details, entry.text("DataLayout").starts_with("NC"));
}

}  // namespace gatord::ingest::profiler
