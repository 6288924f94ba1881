#include "server/ingest/pipe/clock_check.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include <fmt/format.h>

namespace gatord::ingest {

using support::format_ns;

namespace {

long double ns_between(std::uint64_t from, std::uint64_t to) { return static_cast<long double>(to) - from; }

}  // namespace

void ClockCheck::report_length(std::string_view noun, std::uint64_t ns) {
  findings_.add_loss(
      {protocol::Code::wrong_clock, findings_.packet_offset(), fmt::format("length of {}", noun), format_ns(ns),
       fmt::format("at most {} more than the connection's {}", format_ns(protocol::longest_head_start_ns),
                   format_ns(longest_ns_ - protocol::longest_head_start_ns))});
}

void ClockCheck::check_head_start(std::uint64_t ns) {
  if (ns <= protocol::longest_head_start_ns || !stream_.release.empty()) return;
  findings_.add_loss({protocol::Code::wrong_clock, findings_.packet_offset(), "start of an inference",
                      format_ns(ns) + " before the first network was loaded",
                      "at most " + format_ns(protocol::longest_head_start_ns)});
}

void ClockCheck::report_outside(protocol::Extent layers, protocol::Extent inference) {
  const long double early = ns_between(layers.start_ns, inference.start_ns);
  const long double late = ns_between(inference.end_ns, layers.end_ns);
  findings_.add_loss({protocol::Code::wrong_clock, findings_.packet_offset(), "time of a layer",
                      early > late ? "a start " + format_ns(early) + " before its inference's"
                                   : "an end " + format_ns(late) + " after its inference's",
                      "a time inside the inference"});
  last_ = {inference.start_ns, inference.end_ns - inference.start_ns, layers.start_ns};
  if (!first_) first_ = last_;
  constexpr long double enough_ns = 1e9;
  if (ns_between(first_->inference_ns, last_.inference_ns) >= enough_ns) name_mistake();
}

void ClockCheck::finish() { name_mistake(); }

void ClockCheck::name_mistake() {
  if (!first_ || has_named_mistake_) return;
  // Layers can start anywhere in an inference, which blurs the pace of their clock.
  const long double passed = ns_between(first_->inference_ns, last_.inference_ns);
  const auto blur = static_cast<long double>(std::max(first_->inference_length_ns, last_.inference_length_ns));
  if (passed <= 0 || passed < 2 * blur) return;
  has_named_mistake_ = true;
  const long double stamped = ns_between(first_->layers_ns, last_.layers_ns);
  const long double offset = ns_between(last_.inference_ns, last_.layers_ns);
  const bool keeps_pace = std::fabs(stamped - passed) <= blur;
  std::string seen;
  if (stamped <= 0)
    seen = "one that stands still or starts again, so an offset is missing";
  else if (!keeps_pace)
    seen = fmt::format("one of about {:.4g} MHz, so its ticks were not converted, or with a wrong rate",
                       static_cast<double>(stamped / passed * 1e3L));
  else if (std::fabs(offset) > blur || offset < 0)
    seen = fmt::format("one that is {} {}, so an offset is missing", format_ns(std::fabs(offset)),
                       offset < 0 ? "behind" : "ahead");
  else
    seen = "layers that start in time and end late, so their lengths have a wrong scale, or the inference ends early";
  findings_.add_loss({protocol::Code::wrong_clock, findings_.packet_offset(), "clock of the layers", std::move(seen),
                      "the inferences' clock"});
}

}  // namespace gatord::ingest
