#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/model/preload_figures.hpp"
#include "server/preloading/environment.hpp"
#include "support/files/file.hpp"

namespace gatord::preloading {

/// What the library has said, in all processes.
struct Events {
  static constexpr std::size_t most_messages = 8;  ///< Of each kind.
  static constexpr std::size_t most_processes = 100'000;

  model::PreloadFigures figures;
  std::map<std::uint32_t, std::int64_t> open_runtimes;  ///< By process, for each in which the library took effect.
  mock::ProgramMemory memory;                           ///< Of the processes that the supervisor may never hear of.
  std::vector<std::string> faults;
  std::vector<std::string> skips;
  std::vector<std::string> notes;

  /// A line that is not the library's becomes a note.
  void add_line(std::string_view line);
};

/// A pipe that the library opens by its path. It needs no disk, and leaves nothing behind.
class Log {
 public:
  Log();
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log();

  /// Those by which the library finds it.
  [[nodiscard]] Variables variables() const;
  /// Takes in all that has been written, and then no more.
  const Events& close();

 private:
  void read_lines();

  support::Descriptor read_end_;
  support::Descriptor write_end_;  ///< So that the pipe does not end between two writers.
  support::Descriptor closing_;
  Events events_;
  std::thread reader_;
};

}  // namespace gatord::preloading
