#include "server/http/url.hpp"

#include <gtest/gtest.h>

namespace gatord::http {
namespace {

TEST(Url, AQueryIsDecodedAsAFormIs) {
  const auto parameters = parse_query("&process=npu*+a%20b%2B%22%5b?='&&empty=&bare&").value();
  ASSERT_EQ(parameters.size(), 3U);
  EXPECT_EQ(parameters[0].name, "process");
  EXPECT_EQ(parameters[0].value, "npu* a b+\"[?='");
  EXPECT_EQ(parameters[1].value, "");
  EXPECT_EQ(parameters[2].value, std::nullopt);
  EXPECT_TRUE(parse_query("").value().empty());
  for (const char* wrong : {"a=%", "a=%4", "a=%zz", "a=b c", "a=\"b\""}) EXPECT_FALSE(parse_query(wrong)) << wrong;
}

TEST(Url, EveryByteSurvivesEncoding) {
  std::string bytes;
  for (int byte = 0; byte < 256; ++byte) bytes += static_cast<char>(byte);
  EXPECT_EQ(parse_query("a=" + percent_encoded(bytes)).value().at(0).value, bytes);
}

TEST(Url, NamesAHostAndAPath) {
  EXPECT_EQ(parse_url("http://[::1]:80").value().host_and_port, "[::1]:80");
  EXPECT_EQ(parse_url("http://farm/api/v1").value().path, "/api/v1");
  for (const char* wrong : {"", "*", "farm:80", "http://a b/"}) EXPECT_FALSE(parse_url(wrong)) << wrong;
}

}  // namespace
}  // namespace gatord::http
