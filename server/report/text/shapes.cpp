#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "server/report/text/text.hpp"
#include "support/terminal/table.hpp"
#include "support/text/shortener.hpp"
#include "support/text/text.hpp"

namespace gatord::report {
namespace {

std::string shapes_of(std::span<const mock::Tensor> tensors) {
  std::string text;
  for (const mock::Tensor& tensor : tensors)
    text += fmt::format("{}[{}]", text.empty() ? "" : " ", fmt::join(tensor.shape, ","));
  return text;
}

/// Such as "Float32", or "Float32 to QAsymmU8".
std::string type_of(const mock::LayerDetails& details) {
  if (details.inputs.empty() || details.outputs.empty())
    return (details.inputs.empty() ? details.outputs : details.inputs).front().type;
  const std::string& from = details.inputs.front().type;
  const std::string& to = details.outputs.front().type;
  return from == to ? from : from + " to " + to;
}

std::string rate_text(double per_second) {
  if (per_second == 0) return {};
  return per_second >= 1e9 ? fmt::format("{:.2f} G", per_second / 1e9) : fmt::format("{:.1f} M", per_second / 1e6);
}

}  // namespace

std::string shapes_text(const std::vector<Row>& rows, const Terminal& terminal, bool with_whole_names) {
  using support::Table;
  constexpr std::size_t longest_name = 24;
  std::vector<const mock::Layer*> layers;
  std::vector<std::string> names;
  for (const Row& row : rows) {
    const mock::LayerDetails* details = row.layer != nullptr ? row.layer->details.get() : nullptr;
    if (details == nullptr || (details->inputs.empty() && details->outputs.empty())) continue;
    layers.push_back(row.layer);
    names.push_back(support::printable(row.name));
  }
  if (layers.empty()) return {};
  const support::Shortener shortener(names);
  Table table({{"Layer"},
               {"Type"},
               {"Input"},
               {"Weights"},
               {"Output"},
               {"Multiply-adds", Table::number},
               {"Per second", Table::number}});
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const mock::LayerDetails& details = *layers[i]->details;
    table.add({with_whole_names ? names[i] : shortener.shorten(names[i], longest_name), type_of(details),
               shapes_of(details.inputs), details.weights ? shapes_of({&*details.weights, 1}) : "",
               shapes_of(details.outputs), details.multiply_adds > 0 ? std::to_string(details.multiply_adds) : "",
               rate_text(layers[i]->multiply_adds_per_second())});
  }
  return terminal.title("Shapes, and the work of one run") + table.render(terminal);
}

}  // namespace gatord::report
