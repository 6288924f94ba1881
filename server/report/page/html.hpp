#pragma once

#include <memory>
#include <string>

#include "server/report/export/exporter.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::report {

std::unique_ptr<Exporter> make_html_exporter(const support::Sink& sink);

/// The page of the HTML export without data, which then asks the server that it came from.
std::string live_page();

}  // namespace gatord::report
