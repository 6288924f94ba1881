#include "server/recording/recorder.hpp"

#include <future>

#include <gmock/gmock.h>

#include "support/files/input_file.hpp"
#include "tests/helpers/scratch.hpp"

namespace gatord::recording {
namespace {

class RecorderTest : public testing::Test {
 protected:
  std::shared_ptr<Recorder::File> record(const std::string& process, std::string_view content,
                                         std::optional<std::uint64_t> size = {}) {
    auto file = recorder.open(7, {.process = process, .pid = 12});
    for (const char& byte : content) recorder.append(file, protocol::as_bytes({&byte, 1}));
    const auto done = std::make_shared<std::promise<void>>();
    recorder.close(file, size, [done] { done->set_value(); });
    EXPECT_EQ(done->get_future().wait_for(std::chrono::seconds(60)), std::future_status::ready);
    return file;
  }

  testing_support::Scratch scratch;
  std::string folder = scratch.path() + "/new/deep";
  std::atomic<int> failures = 0;
  Recorder recorder{folder, [this](const Recorder::File& /*file*/) { ++failures; }};
};

TEST_F(RecorderTest, KeepsTheBytesUnderAHarmlessNameAndOverwritesNothing) {
  const auto first = record("../a b", "first");
  const auto second = record("../a b", "second, and cut", 6);
  EXPECT_THAT(first->path(), testing::MatchesRegex(folder + "/[0-9]{8}T[0-9]{6}Z-agent0007-___a_b-12.pipe"));
  EXPECT_EQ(support::read_text(first->path()), "first");
  EXPECT_EQ(support::read_text(second->path()), "second");
  EXPECT_EQ(failures, 0);
}

TEST_F(RecorderTest, ReportsAFileThatItCannotMake) {
  std::filesystem::remove_all(folder);
  EXPECT_EQ(record("a", "lost")->error, std::errc::no_such_file_or_directory);
  EXPECT_EQ(failures, 1);
  EXPECT_THAT([&] { Recorder(scratch.write("file", ""), {}); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("cannot record to")));
}

}  // namespace
}  // namespace gatord::recording
