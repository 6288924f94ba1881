#include "server/report/page/html.hpp"

#include "server/report/machine/json.hpp"
#include "server/report/page/assets.hpp"

namespace gatord::report {
namespace {

/// The page's text before and after the place of its data.
std::pair<std::string, std::string> page_halves() {
  std::string page(assets::page_html);
  const auto fill = [&page](std::string_view marker, std::string_view content) {
    page.replace(page.find(marker), marker.size(), content);
  };
  const auto without_source_map = [](std::string_view text) {
    return text.substr(0, text.rfind('\n', text.find("# sourceMappingURL")));
  };
  fill("/*page.css*/", assets::page_css);
  fill("/*page.js*/", assets::page_js);
  fill("/*dygraph.css*/", without_source_map(assets::dygraph_min_css));
  fill("/*dygraph.js*/", without_source_map(assets::dygraph_min_js));
  constexpr std::string_view marker = "/*data*/";
  const std::size_t at = page.rfind(marker);
  return {page.substr(0, at), page.substr(at + marker.size())};
}

class HtmlExporter : public Exporter {
 public:
  explicit HtmlExporter(const support::Sink& sink) : sink_(sink), json_(sink) {
    sink_(page_halves().first);
    json_.open_object();
    json_.key("details").open_array();
  }

  [[nodiscard]] std::size_t history_points() const override { return 1000; }

  void end_agent(const mock::Agent& agent) override {
    json_.open_object();
    write_agent_details(json_, agent);
    json_.close();
    mock::Agent outline = agent;
    outline.series = std::vector<mock::Series>();
    all_.agents.push_back(std::make_shared<const mock::Agent>(std::move(outline)));
    all_.bytes += agent.bytes;
  }

  std::vector<std::string> finish() override {
    json_.close();
    write_agent_list(json_, all_);
    json_.close();
    sink_(page_halves().second);
    return {};
  }

 private:
  support::Sink sink_;
  support::JsonWriter json_;
  mock::Snapshot all_;
};

}  // namespace

std::unique_ptr<Exporter> make_html_exporter(const support::Sink& sink) { return std::make_unique<HtmlExporter>(sink); }

std::string live_page() {
  const auto [before, after] = page_halves();
  return before + "null" + after;
}

}  // namespace gatord::report
