#include "server/ingest/profiler/labels.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "support/text/text.hpp"

namespace gatord::ingest::profiler {
namespace {

constexpr std::string_view capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// The prefix of a class, and its backend. Another vendor's backend goes by the first word of its classes.
std::pair<std::string_view, std::string_view> prefix_of(std::string_view type) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 8> known{{{"Ref", "CpuRef"},
                                                                                {"Neon", "CpuAcc"},
                                                                                {"Cl", "GpuAcc"},
                                                                                {"GpuFsa", "GpuFsa"},
                                                                                {"TosaRef", "TosaRef"},
                                                                                {"EthosN", "EthosNAcc"},
                                                                                {"Ethosn", "EthosNAcc"},
                                                                                {"SampleDynamic", "SampleDynamic"}}};
  for (const auto& entry : known) {
    if (type.starts_with(entry.first) && type.find_first_of(capitals, entry.first.size()) == entry.first.size())
      return entry;
  }
  // In "NPUMatrix", the last of the capitals begins the second word.
  const std::size_t small = type.find_first_not_of(capitals);
  const std::size_t end =
      small > 1 && small != std::string_view::npos ? small - 1 : type.find_first_of(capitals, small);
  const std::string_view word = type.substr(0, end == std::string_view::npos ? 0 : end);
  return {word, word};
}

bool drop_suffix(std::string_view& text, std::string_view suffix) {
  const bool has_it = text.size() > suffix.size() && text.ends_with(suffix);
  if (has_it) text.remove_suffix(suffix.size());
  return has_it;
}

}  // namespace

WorkloadLabel parse_workload_label(std::string_view label) {
  const bool is_workload = drop_suffix(label, "_Execute");
  if (!is_workload) return {.kind = std::string(label)};
  const std::size_t separator = label.rfind('_');
  std::string_view layer = label.substr(0, separator == std::string_view::npos ? 0 : separator);
  if (layer == "<Unnamed>") layer = {};
  std::string_view type = label.substr(separator + 1);
  drop_suffix(type, "Workload");
  if (type.ends_with("MemGeneric")) return {std::string(layer), "", std::string(type), true};
  const auto [prefix, backend] = prefix_of(type);
  return {std::string(layer), std::string(backend), std::string(type.substr(prefix.size()))};
}

std::optional<KernelLabel> parse_kernel_label(std::string_view label) {
  const std::size_t colon = label.find(": ");
  if (colon == std::string_view::npos || label.substr(0, colon).find("KernelTimer/") == std::string_view::npos)
    return std::nullopt;
  std::string_view name = label.substr(colon + 2);
  name = name.substr(0, std::min(name.find(" GWS["), name.find(" LWS[")));
  return KernelLabel{std::string(support::trim(name)), label.starts_with("OpenCl")};
}

}  // namespace gatord::ingest::profiler
