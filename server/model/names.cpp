#include "server/model/names.hpp"

#include "support/text/text.hpp"

namespace gatord::model {

bool Names::has_room(std::size_t limit) const {
  constexpr std::size_t bytes_per_name = 128;
  return names_.size() + folds_ < limit && bytes_ < limit * bytes_per_name;
}

Name& Names::find_or_add(Index& index, std::string_view text) {
  if (const auto known = index.find(text); known != index.end()) return *known->second;
  Name& name = all_.emplace_back();
  name.text = text;
  name.index = static_cast<std::uint32_t>(all_.size() - 1);
  index.emplace(name.text, &name);
  return name;
}

const Name& Names::find(std::string_view text) {
  text = text.substr(0, longest_name);
  if (last_fold_ != nullptr && support::without_numbers(text) == last_fold_->text) return *last_fold_;
  if (const auto known = names_.find(text); known != names_.end()) return *known->second;
  const std::string stem = support::without_numbers(text);
  const auto known = families_.find(stem);
  if (known != families_.end() && known->second->is_fold) return *known->second;
  if (known == families_.end() && !has_room(limit_)) {
    findings_.add_timeline_limit("names of " + std::string(name_of(figures_)), limit_, {figures_});
    return find_or_add(names_, "(other names)");
  }
  bytes_ += text.size();
  if (stem == text) return find_or_add(names_, text);

  Name& family = find_or_add(families_, stem);
  // The last part of the table is kept for folds.
  if (family.members < most_alike && has_room(limit_ - limit_ / 8)) {
    ++family.members;
    Name& name = find_or_add(names_, text);
    name.family = &family;
    return name;
  }
  ++folds_;
  family.is_fold = true;
  last_fold_ = &family;
  findings_.add({protocol::Code::folded_names, findings_.packet_offset(), "names",
                 "many like " + protocol::excerpt(stem), "any"});
  return family;
}

void Names::rename(std::string_view stand_in, std::string_view text) {
  const auto known = names_.find(stand_in);
  if (known == names_.end()) return;
  Name& name = *known->second;
  name.renamed = &find(text);
}

}  // namespace gatord::model
