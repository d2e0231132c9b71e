#include <gtest/gtest.h>

#include "base/text/escape.hpp"
#include "base/text/text.hpp"

namespace fp8bench {
namespace {

TEST(Text, WidthIsInATerminalsColumns) {
  EXPECT_EQ(text_width("节点-1"), 6);
  EXPECT_EQ(text_width("e\u0301"), 1);
  EXPECT_EQ(shortened("节点节点", 8), "节点节点");
  EXPECT_EQ(shortened("节点节点", 6), "节点…");
  std::string marks = "e";
  for (int count = 0; count < 1000; ++count) marks += "\u0301";
  EXPECT_LT(shortened(marks, 10).size(), 100);
}

// xxHash's published value, so that a digest means the same in every build.
TEST(Text, ADigestIsXxh3) { EXPECT_EQ(digest_of(""), "2d06800538d394c2"); }

}  // namespace
}  // namespace fp8bench
