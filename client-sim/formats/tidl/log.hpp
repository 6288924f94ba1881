#pragma once

// TI's TIDL timestamp log: lines of "frame,COMPONENT:CALL:Start|End,microseconds[,device type,device id]".

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client-sim/formats/trace.hpp"

namespace gatord::sim::tidl {

/// Microseconds. 0 is a missing stamp, as it is to the log's writer.
struct Interval {
  std::int64_t start = 0;
  std::int64_t end = 0;

  [[nodiscard]] bool whole() const { return start != 0 && end != 0; }
  [[nodiscard]] bool any() const { return start != 0 || end != 0; }
  [[nodiscard]] std::int64_t length() const { return end - start; }
};

/// The pipeline, and its two stages.
enum Component : std::uint8_t { eop, eo1, eo2 };
inline constexpr std::array<std::string_view, 3> component_names{"EOP", "EO1", "EO2"};

struct Call {
  std::string_view name;
  Component component;
};
/// In TI's order. A component's PFSA is followed by its PFW.
inline constexpr std::array calls{Call{"EOP:PFSA", eop}, Call{"EOP:PFW", eop}, Call{"EOP:RAN", eop},
                                  Call{"EO1:PFSA", eo1}, Call{"EO1:PFW", eo1}, Call{"EO2:PFSA", eo2},
                                  Call{"EO2:PFW", eo2}};
inline constexpr std::array<std::size_t, 3> first_call{0, 3, 5};

struct Device {
  std::uint32_t type = 0;
  std::uint32_t id = 0;

  [[nodiscard]] std::string name() const { return (type == 0 ? "DSP" : "EVE") + std::to_string(std::uint64_t{id} + 1); }
};

struct Frame {
  std::uint64_t number = 0;
  std::array<Interval, calls.size()> stamps{};
  std::array<std::optional<Device>, 3> devices{};
  std::string flaw;  ///< Why its stamps cannot be trusted. Empty if they can.

  [[nodiscard]] bool has(Component component) const;
  /// From its PFSA's start to its PFW's end.
  [[nodiscard]] Interval span(Component component) const {
    return {stamps.at(first_call.at(component)).start, stamps.at(first_call.at(component) + 1).end};
  }
  /// From the earliest start to the latest end.
  [[nodiscard]] Interval extent() const;
  /// "EVE1+DSP1".
  [[nodiscard]] std::string device_names() const;
};

/// By number.
std::vector<Frame> read(const TraceInput& input);

}  // namespace gatord::sim::tidl
