#include "server/http/api.hpp"

#include <future>

#include <gmock/gmock.h>

#include "server/http/client.hpp"
#include "server/http/guard.hpp"
#include "server/http/server.hpp"
#include "support/sockets/listener.hpp"

namespace gatord::http {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

Response answer_of(const Handler& handler, const Request& request) {
  Reply reply = handler(request);
  for (const auto deadline = support::Clock::now() + 60s; !reply.ready && support::Clock::now() < deadline;)
    reply.ready = reply.look();
  Response response = reply.ready.value_or(Response{0});
  while (response.more && response.more(response.body)) {
  }
  return response;
}

TEST(Routes, EachRequestGetsItsStatus) {
  net::Server server({});
  const Handler api = make_api(
      server, {[](std::optional<support::Duration> /*wait*/) {}, [] { return std::optional(Program::Stop{}); }});
  const std::string session = "/api/v1/sessions/" + server.sessions().open({})->token();
  struct Case {
    Request request;
    unsigned status;
    std::string part;
  };
  for (const auto& [request, status, part] : std::vector<Case>{
           {{"GET", "/", "x=1"}, 200, "<html"},
           {{"GET", "/healthz"}, 200, "ok"},
           {{"GET", "/metrics"}, 200, "gatord_agents_connected 0"},
           {{"GET", "/api/v1/report"}, 200, R"("passed": false)"},
           {{"GET", "/api/v1/report", "agent=4"}, 404, "no agent 4"},
           {{"GET", "/api/v1/dump", "width=wide"}, 400, "whole number"},
           {{"GET", "/api/v1/agents"}, 200, server.addresses().front()},
           {{"GET", "/api/v1/agents/"}, 400, "an agent's id"},
           {{"GET", "/api/v1/report", "width=1"}, 400, "unknown parameter"},
           {{"GET", "/api/v1/report", "agent=1&agent=2"}, 400, "twice"},
           {{"GET", "/api/v1/report", "&since=0&&process=a*+b%22%5B&"}, 200, R"("passed": false)"},
           {{"GET", "/api/v1/report", "process=\"a\""}, 400, "percent-encoded"},
           {{"GET", "/api/v1/report", "process=100%"}, 400, "percent-encoded"},
           {{"GET", "/healthz", "x=\"%"}, 200, "ok"},
           {{"POST", session + "/turnover", "", R"({"part": 0, "known": 1, "timeout": "1h"})"},
            200,
            R"("turnover": 0)"},
           {{"POST", session + "/turnover", "", R"({"timeout": "1h"})"}, 400, "is missing"},
           {{"POST", session + "/end", "", R"({"part": 0, "end": {}})"}, 400, "one release"},
           {{"GET", session + "/destination", "part=1"}, 400, "no program 1"},
           {{"POST", session + "/close", "", R"({"wait": "0s"})"}, 409, "no agent connected"},
           {{"GET", session}, 200, R"("open": false)"},
           {{"POST", session + "/programs"}, 400, "is closed"},
           {{"POST", "/api/v1/sessions/other/close"}, 404, "never opened"},
           {{"GET", "/api/v1/report", "session="}, 404, "never opened"},
           {{"POST", "/api/v1/wait", "", R"({"condition": "agents == 0", "timeout": "0s", "session": "other"})"},
            404,
            "never opened"},
           {{"POST", "/api/v1/sessions", "", R"({"labels": {"a": "1", "a": "2"}})"}, 400, "twice"},
           {{"POST", "/api/v1/sessions", "", R"({"labels": {"a": 1}})"}, 400, "object of strings"},
           {{"POST", "/api/v1/sessions", "", R"({"labels": {"peer": "me"}})"}, 400, "the server's own"},
           {{"POST", "/api/v1/sessions", "", R"({"commands": "\nEXPECT nonsense"})"}, 400, "commands:2:"},
           {{"POST", "/api/v1/sessions", "", R"({"listen": "nowhere"})"}, 400, "not an address"},
           {{"POST", "/api/v1/sessions", "", R"({"labels": {"a": "b:c"}})"}, 200, R"("address": "127.0.0.1:)"},
           {{"GET", "/api/v1/sessions"}, 200, R"("labels": {"a": "b:c"})"},
           {{"GET", "/api/v1/agents", "where=a"}, 400, "KEY=VALUE"},
           {{"GET", "/api/v1/report", "agent"}, 400, "needs a value"},
           {{"GET", "/api/v1/report", "", R"({"agent": 1})"}, 400, "unknown key"},
           {{"GET", "/api/v1/agents/1", "since=0"}, 400, "unknown parameter"},
           {{"GET", "/metrics", "agent=1"}, 400, "unknown parameter"},
           {{"POST", "/api/v1/commands", "agent=2", R"({"command": "DISCONNECT"})"}, 400, "unknown parameter"},
           {{"POST", "/api/v1/commands", "", R"({"command": "LIST", "agent": null})"}, 400, "whole number"},
           {{"POST", "/api/v1/commands", "", R"({"command": "LIST", "agent": 1, "agent": 2})"}, 400, "twice"},
           {{"POST", "/api/v1/commands", "", R"({"command": "SET 1ms \"a:b\""})"}, 409, "no agent"},
           {{"POST", "/api/v1/check", "", R"({"commands": "", "allow": ["nothing"]})"}, 400, "code of a finding"},
           {{"POST", "/api/v1/reset", "agent=1"}, 400, "unknown parameter"},
           {{"POST", "/api/v1/stop", "", R"({"timeout": "30s"})"}, 400, "takes wait"},
           {{"POST", "/api/v1/stop", "wait=30s"}, 400, "unknown parameter"},
           {{"POST", "/api/v1/stop", "", "now"}, 400, "JSON object"},
           {{"GET", "/api/v2"}, 404, "/api/v2"},
           {{"GET", "/api/v1/wait"}, 405, "takes POST"},
           {{"POST", "/api/v1/commands", "", "[]"}, 400, "JSON object"},
           {{"POST", "/api/v1/commands", "", R"({"command": "LIST", "agent": -1})"}, 400, "whole number"},
           {{"POST", "/api/v1/commands", "", R"({"command": "LIST"})"}, 409, "no agent"},
           {{"POST", "/api/v1/wait", "", R"({"condition": "captures > 0", "timeout": "1ms"})"}, 409, "after 1.00 ms"},
           {{"POST", "/api/v1/stop"}, 500, "could not be written"}}) {
    const Response response = answer_of(api, request);
    EXPECT_EQ(response.status, status) << request.path;
    EXPECT_THAT(response.body, HasSubstr(part)) << request.path;
  }
}

unsigned status_behind_guard(const std::string& token, const Request& request) {
  return answer_of(guarded([](const Request& /*request*/) { return at_once({}); }, token), request).status;
}

TEST(Guard, WithoutATokenOnlyLoopbackNamesPass) {
  for (const char* host : {"localhost", "LOCALHOST:80", "127.0.0.1:4243", "127.8.9.1", "[::1]", "[::1]:80"})
    EXPECT_EQ(status_behind_guard("", {.path = "/metrics", .host = host}), 200U) << host;
  for (const char* host : {"", "farm", "127.0.0.1.farm", "localhost:x", "[::2]", "128.0.0.1"})
    EXPECT_EQ(status_behind_guard("", {.path = "/metrics", .host = host}), 403U) << host;
  EXPECT_EQ(status_behind_guard("", {.path = "/metrics"}), 403U);
  EXPECT_EQ(status_behind_guard("", {.path = "/healthz"}), 200U);
  Request own{.path = "/", .host = "localhost", .origin = "http://localhost", .is_from_own_user = [] { return true; }};
  EXPECT_EQ(status_behind_guard("", own), 200U);
  own.origin = "http://localhost:1";
  EXPECT_EQ(status_behind_guard("", own), 403U);
}

TEST(Guard, WithoutATokenOtherUsersGetOnlyHealthAndMetrics) {
  for (const char* path : {"/healthz", "/metrics"})
    EXPECT_EQ(status_behind_guard("", {.path = path, .host = "localhost"}), 200U);
  for (const char* path : {"/", "/api/v1/report", "/api/v1/stop", "/metrics/"})
    EXPECT_EQ(status_behind_guard("", {.path = path, .host = "localhost"}), 403U) << path;
}

TEST(Guard, ATokenIsNeededForAllThatHoldsData) {
  for (const char* given : {"Bearer Key", "bearer Key", "BEARER  Key"})
    EXPECT_EQ(status_behind_guard("Key", {.path = "/metrics", .authorization = given}), 200U) << given;
  for (const char* given : {"", "Key", "Bearer", "Bearer ", "Bearer key", "Bearer KeyKey", "Basic Key"})
    EXPECT_EQ(status_behind_guard("Key", {.path = "/metrics", .authorization = given}), 401U) << given;
  for (const char* path : {"/", "/healthz"})
    EXPECT_EQ(status_behind_guard("Key", {.path = path, .query = "x=1"}), 200U);
}

TEST(Client, WaitsAsLongAsTheServerIsAlive) {
  std::atomic<bool> was_probed = false;
  support::Changes probes;
  Server server;
  const sockets::Address address(server.listen(sockets::Address("127.0.0.1:0"), [&](const Request& request) -> Reply {
    if (request.path == "/healthz") {
      was_probed = true;
      probes.announce();
      return at_once({});
    }
    return {.look =
                [&, request] {
                  return was_probed ? std::optional(Response{200, request.body}) : std::nullopt;
                },
            .watch =
                [&](std::weak_ptr<const support::Changes::Wake> wake) {
                  probes.on_next(std::move(wake));
                  return support::Clock::time_point::max();
                }};
  }));
  EXPECT_EQ(fetch({address}, "/slow", "sent", 5s).body, "sent");
}

TEST(Server, StreamsABodyAndAnswersOthersWhileItsWorkersAreBusy) {
  std::promise<void> release;
  std::atomic<int> held = 0;
  Server server;
  const sockets::Address address(server.listen(
      sockets::Address("127.0.0.1:0"), [&, released = release.get_future().share()](const Request& request) {
        if (request.path == "/healthz") return at_once({200, "ok"});
        if (request.path == "/status") return Reply{.look = [] { return Response{200, "status"}; }};
        const auto more = [&held, released, parts = 0](std::string& body) mutable {
          if (parts == 300) ++held;
          if (parts == 300) released.wait();
          body.append(1000, static_cast<char>('a' + parts % 26));
          return ++parts < 1000;
        };
        return Reply{.look = [more] { return Response{.more = more}; }};
      }));
  std::array<std::future<Response>, 2> large;
  for (auto& one : large) one = std::async(std::launch::async, [&] { return fetch({address}, "/large"); });
  for (const auto deadline = support::Clock::now() + 60s; held < 2 && support::Clock::now() < deadline;)
    std::this_thread::yield();
  EXPECT_EQ(fetch({address}, "/healthz").body, "ok");
  EXPECT_EQ(fetch({address}, "/status").body, "status");
  release.set_value();
  for (auto& one : large) {
    const std::string body = one.get().body;
    EXPECT_EQ(std::pair(body.size(), body.back()),
              std::pair(std::size_t{1'000'000}, static_cast<char>('a' + 999 % 26)));
  }
}

TEST(Client, GivesUpOnAServerThatNeverAnswers) {
  boost::asio::io_context never_run;
  const sockets::Listener frozen(never_run, sockets::Address("127.0.0.1:0"), {});
  EXPECT_THAT([&] { fetch({sockets::Address(frozen.address())}, "/", "", 50ms); },
              testing::ThrowsMessage<std::runtime_error>(HasSubstr("is its process stopped?")));
}

}  // namespace
}  // namespace gatord::http
