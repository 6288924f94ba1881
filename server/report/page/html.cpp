#include "server/report/page/html.hpp"

#include <cctype>
#include <functional>

#include <fmt/format.h>

#include "server/report/machine/json.hpp"
#include "server/report/page/assets.hpp"

namespace gatord::report {
namespace {

std::string script_url(std::string_view source) {
  std::string url = "data:text/javascript;charset=utf-8,";
  for (const char c : source) {
    const auto byte = static_cast<unsigned char>(c);
    url += std::isprint(byte) != 0 && c != '%' && c != '#' ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return url;
}

/// It lets the page's modules import each other within one file.
std::string import_map() {
  return support::json_object([](support::JsonWriter& json) {
    json.key("imports").open_object();
    for (const auto& [name, source] : page_assets()) {
      if (name.ends_with(".js") && !name.starts_with("dygraph")) json.field(name, script_url(source));
    }
    json.close();
  });
}

std::string_view without_source_map(std::string_view text) {
  return text.substr(0, text.rfind('\n', text.find("# sourceMappingURL")));
}

/// `body` names the file with the page's own elements.
void write_html(std::string_view body, const std::function<void()>& write_data, const support::Sink& sink) {
  std::string page(page_assets().at("page.html"));
  const auto fill = [&page](std::string_view marker, std::string_view content) {
    if (const std::size_t at = page.find(marker); at != std::string::npos) page.replace(at, marker.size(), content);
  };
  fill("/*body*/", page_assets().at(body));
  fill("/*page.css*/", page_assets().at("page.css"));
  fill("/*imports*/", import_map());
  fill("/*dygraph.css*/", without_source_map(page_assets().at("dygraph.min.css")));
  fill("/*dygraph.js*/", without_source_map(page_assets().at("dygraph.min.js")));
  constexpr std::string_view marker = "/*data*/";
  const std::size_t at = page.rfind(marker);
  sink(std::string_view(page).substr(0, at));
  write_data();
  sink(std::string_view(page).substr(at + marker.size()));
}

}  // namespace

void write_page(const mock::Snapshot& snapshot, const support::Sink& sink) {
  const auto write_data = [&] {
    support::JsonWriter json(sink);
    json.open_object();
    json.objects("details", snapshot.agents, [&](const auto& agent) { write_agent_details(json, *agent); });
    write_agent_list(json, snapshot);
    json.close();
  };
  write_html("agents.html", write_data, sink);
}

std::string live_page() {
  std::string page;
  const auto write_data = [&page] { page += "null"; };
  write_html("agents.html", write_data, [&page](std::string_view part) { page += part; });
  return page;
}

void write_comparison_page(std::string_view data, const support::Sink& sink) {
  const auto write_data = [&] { sink(data); };
  write_html("comparison.html", write_data, sink);
}

}  // namespace gatord::report
