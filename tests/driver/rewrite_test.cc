#include "driver/cxx/rewrite.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "base/tool.h"
#include "cubesim/error.h"

namespace cubesim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

// Without spaces, and without the site's number.
std::string launch_in(const std::string& statement) {
  std::string text = rewrite_cxx("void f() {" + statement + "}").text;
  std::erase(text, ' ');
  const size_t site = text.find("::cubesim::cxx::launcher<");
  text.replace(site, text.find("&...cubesim_all){") + 17 - site, "@");
  return text.substr(8, text.size() - 9);
}

// Comments and macros reach the rewriter only as clang leaves them.
std::string rewritten_source(const std::string& source) {
  Tool clang({"clang++", "-E", "-xc++", "-std=c++17", "-"}, "clang");
  clang.write(source);
  std::string preprocessed;
  EXPECT_TRUE(clang.finish(preprocessed)) << preprocessed;
  return rewrite_cxx(preprocessed).text;
}

// As each launch names its kernel to the engine.
std::vector<std::string> kernels_launched_in(const std::string& rewritten) {
  constexpr std::string_view kBeforeName = "(cubesim_all...); }, \"";
  std::vector<std::string> names;
  for (size_t at = rewritten.find(kBeforeName); at != std::string::npos;
       at = rewritten.find(kBeforeName, at)) {
    at += kBeforeName.size();
    names.push_back(rewritten.substr(at, rewritten.find('"', at) - at));
  }
  return names;
}

TEST(Rewrite, ALaunchBecomesACallWithALambda) {
  EXPECT_EQ(launch_in("k<<<8, 0, s>>>(a, b);"), R"(@k(cubesim_all...);},"k",8,0,s)(a,b);)");
  EXPECT_EQ(launch_in("if (a > b) ::n::k<A<B>, (1 > 2)><<<n >> 1, f(x >>> (y))>>>();"),
            R"(if(a>b)@::n::k<A<B>,(1>2)>(cubesim_all...);},"::n::k<A<B>,(1>2)>",n>>1,f(x>>>(y)))();)");
  EXPECT_EQ(launch_in("else A<T>::template k<1><<<size<T>>>>(__null);"),
            R"(else@A<T>::templatek<1>(cubesim_all...);},"A<T>::templatek<1>",size<T>)(nullptr);)");
}

TEST(Rewrite, LeavesAloneWhatOnlyLooksLikeOne) {
  const std::vector<std::string> texts = {
      R"cxx(auto s = "k<<<1>>>() __global__ \" [aicore] k<<<1>>>()";)cxx",
      "auto s = R\"x(\n)\" k<<<1>>>()\n)x\";",
      R"cxx(char c = '"', d = '\''; int n = 1'000; auto s = "'k<<<1>>>()";)cxx",
      "friend S& operator<<<T>(S&, T);",
      "int n = table[aicore] + table[host];",
      "#pragma k<<<1>>>()\n",
      "# 1 \"/usr/include/x.h\" 1 3\nk<<<1>>>();\n"};
  for (const std::string& text : texts) EXPECT_EQ(rewrite_cxx(text).text, text);
}

TEST(Rewrite, FindsTheLaunchAfterEachKindOfLiteral) {
  const std::vector<std::string> literals = {R"cxx("no<<<1>>>() \\")cxx",
                                             R"cxx(L"\"no<<<1>>>()")cxx",
                                             R"cxx("// no<<<1>>>() /*")cxx",
                                             R"cxx(R"(no<<<1>>>() \)")cxx",
                                             R"cxx(u8R"x(")" no<<<1>>>())x")cxx",
                                             "R\"(\n# 1 \"system.h\" 1 3\nno<<<1>>>()\n)\"",
                                             R"cxx(u'"')cxx",
                                             "0xF'F"};
  for (const std::string& literal : literals) {
    const std::string text = rewritten_source(fmt::format("auto s = {0}; yes<<<1>>>({0});", literal));
    EXPECT_THAT(kernels_launched_in(text), ElementsAre("yes")) << literal;
    EXPECT_THAT(text, HasSubstr("auto s = " + literal + ";"));
    EXPECT_THAT(text, HasSubstr("(" + literal + ");"));
  }
}

TEST(Rewrite, CommentsHoldNoLaunchAndHideNone) {
  const std::string text = rewritten_source(R"cxx(
    // no<<<1>>>(); it's "open \
    no<<<1>>>();
    /* no<<<1>>>(); R"( */ first<<<1>>>();
    second /* ; */ <<<1 /* >>>() */, 0>>> // ;
        (x);)cxx");
  EXPECT_THAT(kernels_launched_in(text), ElementsAre("first", "second"));
}

TEST(Rewrite, AMacroLaunchesWhereItIsUsed) {
  const std::string text = rewritten_source(R"cxx(
    #define UNUSED no<<<1>>>()
    #define LAUNCH(kernel, blocks, ...) kernel<<<blocks, nullptr>>>(__VA_ARGS__)
    #define TYPED(type) add_##type<type> \
        <<<1>>>()
    #define ON_ALL_CORES <<<24>>>
    #define LOGGED(call) puts(#call); call
    #if 0
    no<<<1>>>();
    #endif
    LAUNCH(first, 8, x, y); TYPED(half); third ON_ALL_CORES(); LOGGED(fourth<<<1>>>());)cxx");
  EXPECT_THAT(kernels_launched_in(text), ElementsAre("first", "add_half<half>", "third", "fourth"));
  EXPECT_THAT(text, HasSubstr(R"cxx(puts("fourth<<<1>>>()");)cxx"));
}

TEST(Rewrite, KeepsEveryLineInItsPlace) {
  const std::string text =
      rewrite_cxx("inline [host,\naicore] void f() {\nk<A,\nB>\n<<<1,\n0>>>\n(x);\nend();\n}").text;
  EXPECT_EQ(std::ranges::count(text.substr(0, text.find("end()")), '\n'), 7);
  EXPECT_THAT(text, Not(HasSubstr("aicore")));
}

TEST(Rewrite, ALaunchHasOneSiteInBothPasses) {
  const auto last_site = [](const std::string& before, int line) {
    const std::string text =
        rewrite_cxx(before + "\n# " + std::to_string(line) + " \"a.cpp\"\nk<<<1>>>();").text;
    return text.substr(text.rfind("<0x"), 19);
  };
  EXPECT_EQ(last_site("", 9), last_site("j<<<1>>>();", 9));
  EXPECT_NE(last_site("", 9), last_site("", 10));
}

TEST(Rewrite, FindsKernelsAndTheirParameters) {
  const Rewritten found = rewrite_cxx(R"(
    struct S { __global__ void member() {} };
    int table[] = {1, 2};
    __global__ void declared(int a);
    namespace a::b { namespace {
    template <class T = int, int N = (1 > 2)>
    __attribute__((x)) __global__ __mix__(1, 2) void first(const ns::Map<T, int>* __restrict m, unsigned int,
                                                           ns::Type, T row[4], unsigned n = f(1, 2)) { {} }
    } }
    extern "C" { void second(void) {} }
    void helper() {}
    auto main() -> decltype(0) {})");
  ASSERT_EQ(found.definitions.size(), 3);
  const Definition& first = found.definitions[0];
  EXPECT_EQ(first.name, "a::b::first");
  EXPECT_THAT(first.parameters, ElementsAre("m", "", "", "row", "n"));
  EXPECT_TRUE(first.is_kernel && first.is_template && !first.is_extern_c);
  EXPECT_TRUE(first.is_named_by("b::first<float, 2>") && !first.is_named_by("irst") &&
              !first.is_named_by("::first"));
  EXPECT_TRUE(found.definitions[1].is_extern_c && found.definitions[1].parameters.empty());
  EXPECT_EQ(found.definitions[2].name, "main");
  EXPECT_THAT(found.text, HasSubstr("declare(::cubesim::cxx::mix_of(1, 2));"));
}

TEST(Rewrite, EveryPrefixOfAFileIsRewrittenOrRefused) {
  const std::string text =
      "# 3 \"a\\303\\251.h\" 1\nnamespace n { template <int N> __global__ __mix__(1, 1) [aicore] void k(int "
      "a) {} }\n"
      "extern \"C\" void f() { auto s = R\"(x)\"; (n::k<(2)>)<<<'a', 0>>>(\"b\"); }";
  int refused = 0;
  for (size_t length = 0; length <= text.size(); ++length) {
    for (const std::string& part : {text.substr(0, length), text.substr(length)}) {
      try {
        rewrite_cxx(part, "k<1>");
      } catch (const InputError& error) {
        EXPECT_THAT(error.what(), HasSubstr("cannot read this launch"));
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_THAT(rewrite_cxx(text).files, ElementsAre("a\303\251.h"));
}

}  // namespace
}  // namespace cubesim
