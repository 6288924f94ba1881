#include "server/model/remarks.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "support/text/text.hpp"
#include "support/text/units.hpp"

namespace gatord::model {
namespace {

/// Constants and copies are often on CpuRef beside a fast backend, and cost nothing there.
bool does_real_work(const mock::Layer& layer) {
  const std::string& kind = layer.details ? layer.details->kind : layer.name;
  return layer.executions.count > 0 && !layer.input_or_output && !kind.starts_with("Constant");
}

}  // namespace

std::optional<std::string> reference_backend_remark(const mock::Timeline& timeline) {
  std::uint64_t layers = 0;
  double ns = 0;
  double all_ns = 0;
  for (const mock::Layer& layer : timeline.layers) {
    all_ns += static_cast<double>(layer.executions.total_ns);
    if (!does_real_work(layer) || std::ranges::count(layer.backends, "CpuRef") == 0) continue;
    ++layers;
    ns += static_cast<double>(layer.executions.total_ns);
  }
  if (layers == 0) return std::nullopt;
  return fmt::format("CpuRef, Arm NN's slow reference backend, ran {}: {} of the time",
                     support::counted(layers, "layer"), support::format_percent(ns, all_ns));
}

std::vector<std::string> remarks_on(const mock::Agent& agent) {
  std::vector<std::string> remarks = agent.remarks;
  if (auto remark = reference_backend_remark(agent.timeline)) remarks.push_back(std::move(*remark));
  return remarks;
}

}  // namespace gatord::model
