#include <set>

#include <gmock/gmock.h>

#include "support/text/quick_text.hpp"
#include "support/text/shortener.hpp"
#include "support/text/text.hpp"

namespace gatord::support {
namespace {

TEST(NaturalOrder, SortsNumbersByTheirValueAndKeepsAllNamesApart) {
  const std::vector<std::string_view> names{
      "", "a", "a 2", "a 2b", "a 02", "a 9", "a 10", "a 19", "a 100", "a 99999999999999999999999", "a b", "b1"};
  std::vector<std::string_view> sorted(names.rbegin(), names.rend());
  std::ranges::sort(sorted, NaturalOrder());
  EXPECT_EQ(sorted, names);
}

TEST(Shortener, KeepsThePartsThatDiffer) {
  std::vector<std::string> names;
  for (const char* block : {"7", "12", "120"}) {
    for (const char* part : {"query", "value"})
      names.push_back(std::string("network/encoder/stack/block_") + block + "/self_attention/" + part +
                      "/projection/weights/MatMul");
  }
  const Shortener shortener(names);
  EXPECT_THAT(shortener.shorten(names[3], 24), testing::ContainsRegex("[._]12[./].*value"));
  for (std::size_t width = 19; width < 90; ++width) {
    std::set<std::string> different;
    for (const std::string& name : names) {
      different.insert(shortener.shorten(name, width));
      EXPECT_LE(shortener.shorten(name, width).size(), width);
    }
    EXPECT_EQ(different.size(), names.size()) << width;
  }
}

TEST(Shortener, ALoneNameKeepsItsEndsAndItsCharactersWhole) {
  EXPECT_EQ(Shortener({}).shorten("abcdefghijklmnopqrstuvwxyz", 11), "abcd...wxyz");
  EXPECT_EQ(Shortener({}).shorten("äääääääääääääääääääääääääö", 7), "ää...äö");
}

TEST(QuickText, SeesADifferenceInAnyByteOfAnySize) {
  for (std::size_t size = 0; size < 40; ++size) {
    const std::string text(size, 'a');
    EXPECT_TRUE(is_same(text, std::string(size, 'a')));
    EXPECT_FALSE(is_same(text, text + 'a'));
    for (std::size_t at = 0; at < size; ++at) EXPECT_FALSE(is_same(text, std::string(text).replace(at, 1, "b")));
  }
}

}  // namespace
}  // namespace gatord::support
