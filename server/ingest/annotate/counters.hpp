#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gatord/protocol/annotate/messages.hpp"
#include "server/model/agent_model.hpp"

namespace gatord::ingest {

/// Finds the series of an annotating process's values, and makes a directory of its declarations. Values can come
/// before their declaration, so a counter has a stand-in until then.
class AnnotatedCounters {
 public:
  using Id = protocol::annotate::Id;
  struct Declaration {
    std::string title;
    std::string name;
    std::string units{};
    std::string description{};
    bool is_delta = true;
    std::uint32_t cores = 1;
    std::uint32_t modifier = 1;
    std::vector<std::string> activities{};
    bool operator==(const Declaration&) const = default;
  };

  explicit AnnotatedCounters(model::AgentModel& model) : model_(model) {}

  /// Gives the declaration if it is the first of its id, and otherwise null.
  const Declaration* declare(const protocol::annotate::Counter& counter);
  /// Null if there is none.
  [[nodiscard]] const Declaration* declaration(Id id) const;
  /// Takes the declarations of an earlier reading of the same streams.
  void foresee(const AnnotatedCounters& earlier);

  [[gnu::always_inline]] void add(Id id, std::uint32_t core, std::int64_t time, std::int64_t value) {
    const std::uint64_t key = std::uint64_t{id} << 32 | core;
    Recent& recent = recent_[(id * 5 + core) % recent_.size()];
    if (!recent.position || recent.key != key) [[unlikely]] {
      recent = {key, find_or_start({id, core}, time, value)};
      if (!recent.position) return;
    }
    model_.series.add_value(*recent.position, time, value);
  }
  /// To go with each `add`, if there is a listener.
  void tell(Id id, std::uint32_t core, std::int64_t time, std::int64_t value);

  /// Gives the model the directory, if it has changed.
  void update_directory();
  /// Reports what was never declared.
  void finish();

 private:
  struct Recent {
    std::uint64_t key = 0;
    std::optional<std::uint32_t> position;
  };

  /// Nothing past the limit.
  std::optional<std::uint32_t> find_or_start(model::CounterId counter, std::int64_t time, std::int64_t value);
  const Declaration* add_declaration(Id id, Declaration declaration);
  bool make_room(std::size_t places, std::size_t bytes);

  model::AgentModel& model_;
  std::size_t places_ = 0;
  std::size_t bytes_ = 0;
  std::map<Id, Declaration> declarations_;
  std::map<Id, std::uint64_t> undeclared_;  ///< Those that are in use, with the offset of their first message.
  std::map<std::pair<Id, std::uint32_t>, std::uint32_t> positions_;  ///< By id and core.
  bool has_changed_ = true;
  std::array<Recent, 64> recent_{};
};

}  // namespace gatord::ingest
