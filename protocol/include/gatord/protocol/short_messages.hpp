#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "gatord/protocol/timeline.hpp"

namespace gatord::protocol {

/// Rewrites the timeline of releases before 20.05 in today's form.
///
/// Those have no attributes, and say with a second link what an attribute says today:
///
///   entity -A-> value,  A -> key            becomes   entity -> value, attribute key
///   entity -> event,    event -> class      becomes   entity -> event, attribute class
///
/// Either half can come first. Labels and class names that those releases never declare are supplied.
class ShortMessageTranslator {
 public:
  /// Halves that wait for their partner. Past this, they are taken to have none.
  static constexpr std::size_t max_waiting = 65536;

  void translate(const Message& message, std::vector<Message>& out);

  /// How many halves were given up at that limit.
  [[nodiscard]] std::uint64_t dropped() const { return dropped_; }

 private:
  void introduce(std::vector<Message>& out);
  void join_label(const Relationship& link, std::vector<Message>& out);
  void join_event(const Relationship& link, std::vector<Message>& out);

  bool introduced_ = false;
  std::uint64_t dropped_ = 0;
  std::vector<Guid> classes_;
  std::unordered_map<Guid, Relationship> labels_by_guid_;
  std::unordered_map<Guid, Guid> label_guids_by_head_;
  std::unordered_map<Guid, Relationship> links_by_event_;
};

/// The GUID that Arm NN, built with 64-bit libstdc++, gives one of the labels that old releases leave undeclared.
std::optional<Guid> undeclared_label_guid(std::string_view text);

inline constexpr Guid start_class_guid = 0xee499457a86532ef;
inline constexpr Guid end_class_guid = 0x960c28b8cccdcd90;

}  // namespace gatord::protocol
