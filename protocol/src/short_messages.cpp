#include "gatord/protocol/short_messages.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace gatord::protocol {
namespace {

constexpr std::array undeclared_labels{
    Label{0x909d3eebf6bfcd62, labels::name},      Label{0xc5031b33ccac0e68, labels::type},
    Label{0xc135b893a52252f6, labels::index},     Label{0x96e857c526d091b7, labels::backend_id},
    Label{0xccdad13e4a72da0d, labels::layer},     Label{0xd9f0b6a9af97c96e, labels::workload},
    Label{0xea0290c68091f947, labels::network},   Label{0xda5964ee8508c01b, labels::connection},
    Label{0xd0893523889c4742, labels::inference}, Label{0x8d2ac15ccaa455b3, labels::workload_execution},
};

// The same with 32-bit libstdc++, whose hashes fill only the low word.
constexpr Guid static_bit = Guid{1} << 63;
constexpr std::array undeclared_32_bit_labels{
    Label{static_bit | 0xcf1b4962, labels::name},
    Label{static_bit | 0x7150f76f, labels::type},
    Label{static_bit | 0x2d790aae, labels::backend_id},
    Label{static_bit | 0xe3ee13c7, labels::layer},
    Label{static_bit | 0xa7c30326, labels::workload},
    Label{static_bit | 0x9602b65e, labels::network},
    Label{static_bit | 0x830f75c8, labels::connection},
    Label{static_bit | 0x2a01788d, labels::inference},
    Label{static_bit | 0x6118e8f5, labels::workload_execution},
};
constexpr std::array start_classes{start_class_guid, static_bit | 0xdb46f25a};
constexpr std::array end_classes{end_class_guid, static_bit | 0x44ba9498};

// These releases have no labels for the classes' names, so any GUIDs that an agent will not use do.
constexpr Label start_name{~Guid{0}, labels::start_of_life};
constexpr Label end_name{~Guid{1}, labels::end_of_life};

}  // namespace

std::optional<Guid> undeclared_label_guid(std::string_view text) {
  const auto* found = std::ranges::find(undeclared_labels, text, &Label::text);
  return found == undeclared_labels.end() ? std::nullopt : std::optional(found->guid);
}

void ShortMessageTranslator::translate(const Message& message, std::vector<Message>& out) {
  if (!introduced_) introduce(out);
  const auto* link = std::get_if<Relationship>(&message);
  if (const auto* event_class = std::get_if<EventClass>(&message)) {
    const Guid guid = event_class->guid;
    if (std::ranges::count(start_classes, guid) + std::ranges::count(end_classes, guid) > 0 || classes_.size() == 2)
      return;
    if (std::ranges::find(classes_, guid) != classes_.end()) return;
    // Another C++ library has other hashes. Then only the order tells: the start class is declared first.
    out.emplace_back(EventClass{guid, classes_.empty() ? start_name.guid : end_name.guid});
    classes_.push_back(guid);
  } else if (link == nullptr || link->kind == LinkKind::retention) {
    out.push_back(message);
  } else if (link->kind == LinkKind::label) {
    join_label(*link, out);
  } else {
    join_event(*link, out);
  }
}

void ShortMessageTranslator::introduce(std::vector<Message>& out) {
  introduced_ = true;
  for (const Label& label : undeclared_labels) out.emplace_back(label);
  for (const Label& label : undeclared_32_bit_labels) out.emplace_back(label);
  out.emplace_back(start_name);
  out.emplace_back(end_name);
  for (const Guid guid : start_classes) out.emplace_back(EventClass{guid, start_name.guid});
  for (const Guid guid : end_classes) out.emplace_back(EventClass{guid, end_name.guid});
}

void ShortMessageTranslator::join_label(const Relationship& link, std::vector<Message>& out) {
  auto partner = labels_by_guid_.find(link.head);
  const bool link_is_key = partner != labels_by_guid_.end();
  if (const auto key = label_guids_by_head_.find(link.guid); !link_is_key && key != label_guids_by_head_.end()) {
    partner = labels_by_guid_.find(key->second);
  }
  if (partner == labels_by_guid_.end()) {
    if (std::max(labels_by_guid_.size(), label_guids_by_head_.size()) >= max_waiting) {
      dropped_ += labels_by_guid_.size();
      labels_by_guid_.clear();
      label_guids_by_head_.clear();
    }
    labels_by_guid_[link.guid] = link;
    label_guids_by_head_[link.head] = link.guid;
    return;
  }
  Relationship joined = link_is_key ? partner->second : link;
  joined.attribute = link_is_key ? link.tail : partner->second.tail;
  out.emplace_back(joined);
  label_guids_by_head_.erase(partner->second.head);
  labels_by_guid_.erase(partner);
}

void ShortMessageTranslator::join_event(const Relationship& link, std::vector<Message>& out) {
  const bool to_event = link.kind == LinkKind::execution;
  if (links_by_event_.size() >= max_waiting) dropped_ += std::exchange(links_by_event_, {}).size();
  const auto [partner, alone] = links_by_event_.try_emplace(to_event ? link.tail : link.head, link);
  if (alone || partner->second.kind == link.kind) return;
  Relationship joined = to_event ? link : partner->second;
  joined.attribute = to_event ? partner->second.tail : link.tail;
  out.emplace_back(joined);
  links_by_event_.erase(partner);
}

}  // namespace gatord::protocol
