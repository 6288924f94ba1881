#include <algorithm>

#include <gmock/gmock.h>

#include "server/daemon/settings_reader.hpp"
#include "tests/helpers/scratch.hpp"

namespace gatord::daemon {
namespace {

class SettingsTest : public testing::Test {
 protected:
  Settings read(std::string_view toml, std::vector<std::pair<std::string, std::string>> flags = {}) {
    SettingsReader reader;
    const std::vector<support::Option> options = reader.options();
    flags.emplace_back("--config", scratch.write("settings.toml", toml));
    for (const auto& [name, value] : flags) std::ranges::find(options, name, &support::Option::names)->set(value);
    return reader.read();
  }

  testing_support::Scratch scratch;
};

TEST_F(SettingsTest, EachKindOfValueIsRead) {
  const Settings settings = read(
      "listen = ['@a', '@b']\nRecord = 'runs'\nreport = '-'\nquiet = true\nmax-agents = 5\nlog_size = "
      "'2KiB'\npeer_timeout = 7\nhttp_token = 'a/b'");
  EXPECT_THAT(settings.listen, testing::ElementsAre("@a", "@b"));
  EXPECT_EQ(settings.record, scratch.path() + "/runs");
  EXPECT_EQ(std::tuple(settings.report, settings.quiet, settings.http_token), std::tuple("-", true, "a/b"));
  EXPECT_EQ(std::tuple(settings.limits.max_agents, settings.log_size, settings.limits.peer_timeout),
            std::tuple(5U, 2048U, std::chrono::seconds(7)));
}

TEST_F(SettingsTest, FlagsWinAndReplaceTheAddresses) {
  const Settings settings =
      read("listen = '@a'\nrecord = 'runs'\nagents = 3", {{"--listen", "@b"}, {"--record", "here"}});
  EXPECT_THAT(settings.listen, testing::ElementsAre("@b"));
  EXPECT_EQ(std::tuple(settings.record, settings.agents), std::tuple("here", 3U));
}

TEST_F(SettingsTest, AWrongValueIsNamedWithItsLine) {
  for (const auto& [line, cause] :
       std::vector<std::pair<std::string, std::string>>{{"recrod = 'x'", "did you mean \"record\""},
                                                        {"record = 5", "text in quotes"},
                                                        {"quiet = 'yes'", "true or false"},
                                                        {"agents = 0", "from 1"},
                                                        {"listen = 'nowhere'", "not an address"}}) {
    const std::string text = "# first\n" + line;
    EXPECT_THAT([&] { read(text); }, testing::ThrowsMessage<std::runtime_error>(testing::AllOf(
                                         testing::HasSubstr("settings.toml:2:"), testing::HasSubstr(cause))));
  }
}

}  // namespace
}  // namespace gatord::daemon
