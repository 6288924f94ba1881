#include "server/ingest/pipe/timeline/label_table.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "protocol/preload/marks.hpp"

namespace gatord::ingest {
namespace {

namespace labels = protocol::labels;

Term term_of(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, Term>, 13> terms{{
      {labels::name, Term::name},
      {labels::type, Term::type},
      {labels::backend_id, Term::backend_id},
      {labels::child, Term::child},
      {labels::execution_of, Term::execution_of},
      {labels::connection, Term::connection},
      {labels::network, Term::network},
      {labels::layer, Term::layer},
      {labels::workload, Term::workload},
      {labels::inference, Term::inference},
      {labels::workload_execution, Term::execution},
      {labels::start_of_life, Term::start},
      {labels::end_of_life, Term::end},
  }};
  for (const auto& [known, term] : terms) {
    if (known == text) return term;
  }
  return Term::other;
}

}  // namespace

void LabelTable::declare(const protocol::Label& label) {
  const std::string_view sent = label.text.substr(0, max_text);
  const std::optional<std::string> unescaped = preload::unescape_label(sent);
  const std::string_view text = unescaped ? *unescaped : sent;
  if (Entry* known = find_in(labels_, label.guid); known != nullptr && known->text == text) {
    if (known->term == Term::other) renew(*known);
    return;
  }
  if (labels_.size() >= max_labels_ || bytes_ > std::max(max_labels_ * bytes_per_label, 64 * max_text)) make_room();
  if (std::ranges::any_of(protocol::as_bytes(sent), [](std::uint8_t byte) { return byte > 127; })) {
    findings_.add({protocol::Code::forbidden_character, findings_.packet_offset(), "label text",
                   protocol::excerpt(text), "7-bit ASCII"});
  }
  forget_recent();
  Entry& entry = labels_[label.guid];
  bytes_ += text.size() - entry.text.size();
  const Term term = term_of(text);
  // The labels that give the others their meaning are declared once, and must be the last to go.
  entry = {.term = term, .age = UINT64_MAX, .text = std::string(text), .was_escaped = unescaped.has_value()};
  if (term == Term::other) renew(entry);
}

void LabelTable::declare(const protocol::EventClass& event_class) {
  if (classes_.size() < max_labels_ || classes_.contains(event_class.guid)) {
    forget_recent();
    classes_[event_class.guid] = event_class.name;
    return;
  }
  findings_.add_timeline_limit("event classes", max_labels_, {});
}

Term LabelTable::look_up(Guid label) {
  const Entry* entry = find_in(labels_, label);
  if (entry == nullptr) return Term::undeclared;
  recent_labels_[static_cast<std::size_t>(entry->term)] = label;
  recent_terms_ |= 1U << static_cast<unsigned>(entry->term);
  return entry->term;
}

Term LabelTable::look_up_class(Guid event_class) {
  const Guid* name = find_in(classes_, event_class);
  const Term found = name != nullptr ? look_up(*name) : Term::undeclared;
  if (found == Term::start) start_class_ = event_class;
  if (found == Term::end) end_class_ = event_class;
  return found;
}

void LabelTable::forget_recent() {
  recent_terms_ = 0;
  last_backend_ = nullptr;
  start_class_.reset();
  end_class_.reset();
}

std::string_view LabelTable::text(Guid label) {
  if (const Entry* entry = find_in(labels_, label)) return entry->text;
  report_missing();
  return "(forgotten label)";
}

std::string_view LabelTable::use(Guid label) {
  Entry* entry = find_in(labels_, label);
  if (entry != nullptr && entry->term == Term::other) {
    if (entry->used)
      renew(*entry);
    else
      set_age(*entry, 0);
    entry->used = true;
  }
  return text(label);
}

void LabelTable::set_backend(Guid label, std::uint32_t backend) {
  Entry* entry = find_in(labels_, label);
  // The text of an escaped label differs from what was sent, and a term has no age.
  if (entry != nullptr && entry->term == Term::other && !entry->was_escaped) entry->backend = backend;
}

void LabelTable::set_age(Entry& entry, std::uint64_t age) {
  if (entry.age == 0) --spent_;
  if (age == 0) ++spent_;
  entry.age = age;
}

void LabelTable::report_missing() {
  using Figures = Findings::Figures;
  if (has_forgotten_)
    findings_.add_timeline_limit("label in use", "one that was forgotten", "one of the newest",
                                 {Figures::layers, Figures::spans});
}

void LabelTable::make_room() {
  const std::size_t spent = std::exchange(spent_, 0);
  const bool enough_are_spent = spent * 4 >= labels_.size();
  if (!enough_are_spent) {
    findings_.add_timeline_limit("labels", fmt::format("more than {} labels with {} bytes", labels_.size(), bytes_),
                                 fmt::format("at most {}, of {} bytes on average", max_labels_, bytes_per_label), {});
  }
  has_forgotten_ = true;
  for (const Guid guid : enough_are_spent ? oldest_first(labels_, spent) : older_half(labels_)) {
    bytes_ -= labels_.at(guid).text.size();
    labels_.erase(guid);
  }
}

}  // namespace gatord::ingest
