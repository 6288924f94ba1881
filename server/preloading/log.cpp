#include "server/preloading/log.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <sstream>

#include <fmt/format.h>

#include "gatord/protocol/problem.hpp"
#include "protocol/preload/contract.hpp"
#include "support/text/text.hpp"

namespace gatord::preloading {

void Events::add_line(std::string_view line) {
  std::istringstream words{std::string(line)};
  std::string word;
  std::uint32_t process = 0;
  std::string details;
  if (!(words >> word)) return;
  const bool has_process = static_cast<bool>(words >> process);
  std::getline(words >> std::ws, details);
  const auto add = [](std::vector<std::string>& list, const std::string& message) {
    if (list.size() < most_messages) list.push_back(support::printable(message));
  };
  const std::string sentence = fmt::format("In process {}, {}.", process, details);
  const auto count_if_named = [&](std::string_view option) {
    return details.find(option) != std::string::npos ? 1U : 0U;
  };

  if (has_process && word == preload::attached_word) {
    ++figures.runtimes;
    figures.turned_profiling_on += count_if_named(preload::profiling_option);
    figures.turned_timeline_on += count_if_named(preload::timeline_option);
    figures.turned_file_only_off += count_if_named(preload::file_only_option);
    if (open_runtimes.size() >= most_processes)
      std::erase_if(open_runtimes, [](auto entry) { return entry.second == 0; });
    if (open_runtimes.size() < most_processes) ++open_runtimes[process];
  } else if (has_process && word == preload::finished_word) {
    model::PreloadFigures one;
    std::istringstream(details) >> one.waits >> one.waited_ns >> one.longest_wait_ns;
    ++figures.finished_runtimes;
    figures.waits += one.waits;
    figures.waited_ns += one.waited_ns;
    figures.longest_wait_ns = std::max(figures.longest_wait_ns, one.longest_wait_ns);
    if (const auto open = open_runtimes.find(process); open != open_runtimes.end()) --open->second;
  } else if (has_process && word == preload::unwaited_word) {
    memory.include({support::parse_integer<std::uint64_t>(details).value_or(0) << 10, true});
  } else if (word == preload::fault_word) {
    add(faults, sentence);
  } else if (has_process && word == preload::skipped_word) {
    add(skips, sentence);
  } else if (has_process && word == preload::note_word) {
    add(notes, sentence);
  } else {
    add(notes, "The preload library's log has a line that is not its own: " + protocol::excerpt(line) + '.');
  }
}

Log::Log() : closing_(::eventfd(0, EFD_CLOEXEC)) {
  std::array<int, 2> ends{};
  if (!closing_ || ::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0)
    support::fail_in_system("cannot make the preload library's log");
  read_end_ = support::Descriptor(ends[0]);
  write_end_ = support::Descriptor(ends[1]);
  reader_ = std::thread([this] { read_lines(); });
}

Log::~Log() { close(); }

Variables Log::variables() const {
  struct stat status {};
  ::fstat(write_end_.get(), &status);
  return {{preload::log_variable, path_for_others(write_end_)},
          {preload::log_inode_variable, std::to_string(status.st_ino)}};
}

const Events& Log::close() {
  if (reader_.joinable()) {
    ::eventfd_write(closing_.get(), 1);
    reader_.join();
    // A process that is left over must not wait for room.
    write_end_ = {};
    read_end_ = {};
  }
  return events_;
}

void Log::read_lines() {
  constexpr std::size_t longest_line = 4096;
  std::vector<char> block(static_cast<std::size_t>(::fcntl(read_end_.get(), F_GETPIPE_SZ)));
  std::string line;
  for (bool is_last = false; !is_last;) {
    std::array<pollfd, 2> watched{{{closing_.get(), POLLIN, 0}, {read_end_.get(), POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), -1);
    is_last = watched[0].revents != 0;
    const ssize_t size = std::max<ssize_t>(::read(read_end_.get(), block.data(), block.size()), 0);
    for (const char c : std::string_view(block.data(), static_cast<std::size_t>(size))) {
      if (c == '\n')
        events_.add_line(std::exchange(line, {}));
      else if (line.size() < longest_line)
        line += c;
    }
  }
  events_.add_line(line);
}

}  // namespace gatord::preloading
