#include "server/compare/work.hpp"

#include <algorithm>
#include <cmath>

namespace gatord::compare {
namespace {

double total_of(const std::map<std::string, double>& parts) {
  double total = 0;
  for (const auto& [program, part] : parts) total += part;
  return total;
}

}  // namespace

void Work::add(const mock::Agent& agent) {
  const auto add_to = [&](ByProgram& parts, const mock::Timing& timing) {
    if (timing.count > 0) parts[agent.metadata.process_name] += static_cast<double>(timing.count);
  };
  add_to(inferences_, agent.timeline.inferences);
  for (const mock::NamedTiming& span : agent.timeline.other_spans) add_to(spans_, span.timing);
}

double Work::amount() const { return std::max(total_of(parts()), 1.0); }
double Work::spans() const { return total_of(spans_); }

std::string_view Work::noun() const {
  if (!inferences_.empty()) return "inference";
  return spans_.empty() ? "run" : "span";
}

bool Work::is_shared_like(const Work& other) const {
  constexpr double tolerance = 0.02;
  if (parts().size() <= 1 && other.parts().size() <= 1) return true;
  const double growth = amount() / other.amount();
  return std::ranges::equal(parts(), other.parts(), [&](const auto& own, const auto& theirs) {
    return std::fabs(own.second / theirs.second / growth - 1) <= tolerance;
  });
}

}  // namespace gatord::compare
